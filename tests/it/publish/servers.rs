//! Against programs that we did not write: nginx, SeaweedFS and the `bagit` package.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use counterfoil_host::http;

use super::{Desk, PASSING, address_of, answering};
use crate::support::{Ran, User};

const SECRET: &str = "a-secret-for-this-test";

/// A server that ends with its test.
pub struct Running(Child);

impl Running {
    pub fn start(command: &mut Command, port: u16) -> Self {
        let running = Self(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
        wait_for(|| TcpStream::connect(("127.0.0.1", port)).is_ok());
        running
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        drop((self.0.kill(), self.0.wait()));
    }
}

pub fn wait_for(ready: impl Fn() -> bool) {
    let mut tries = (0..1200).inspect(|_| std::thread::sleep(Duration::from_millis(100)));
    assert!(tries.any(|_| ready()), "the server did not start");
}

pub fn free_ports<const N: usize>() -> [u16; N] {
    [(); N]
        .map(|()| TcpListener::bind("127.0.0.1:0").unwrap())
        .map(|port| port.local_addr().unwrap().port())
}

pub fn program(variable: &str) -> Command {
    Command::new(
        std::env::var_os(variable).unwrap_or_else(|| panic!("set {variable}, as .ci/setup.d does")),
    )
}

/// nginx in the desk's folder, with these directives for its one server.
pub fn nginx(desk: &Desk, port: u16, directives: &str) -> Running {
    let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        .map(|name| format!("{name}_temp_path tmp;"));
    let config = format!(
        "daemon off; master_process off; pid pid; events {{}}
        http {{
            access_log off; gzip on; gzip_types *; {}
            server {{ listen 127.0.0.1:{port}; {directives} }}
        }}",
        temporary.concat()
    );
    desk.write("nginx.conf", config);
    Running::start(
        program("NGINX").args(["-p", &desk.arg(""), "-e", "stderr", "-c", "nginx.conf"]),
        port,
    )
}

#[test]
#[ignore = "needs nginx"]
fn nginx_serves_a_ledger_that_verifies_and_mirrors() {
    let desk = Desk::new();
    desk.write("harness/large.txt", "A line of a large file.\n".repeat(100_000));
    let (sealed, [port]) = (desk.released(PASSING), free_ports());
    desk.publish();
    let nginx = nginx(
        &desk,
        port,
        "location /plain/ { alias public/; }
        location /app/ { alias public/; error_page 404 =200 /app/index.html; }",
    );
    let urls = ["plain", "app"].map(|folder| format!("http://127.0.0.1:{port}/{folder}"));
    let verify =
        |code| urls.iter().for_each(|url| drop(desk.verify(&sealed, url, &[]).exits(code)));
    verify(0);
    let reader = User::new();
    reader.run(["pull", &urls[0], "--key", &desk.key()]).exits(0);
    let answers = desk.published(&address_of(desk.read("responses.jsonl")));
    std::fs::write(&answers, desk.read("responses.jsonl").replace('9', "8")).unwrap();
    verify(1);
    std::fs::remove_file(answers).unwrap();
    verify(3);
    drop(nginx);
    reader.run(["verify", &sealed.run, "--harness", sealed.object("harness")]).exits(0);
}

#[test]
#[ignore = "needs SeaweedFS"]
fn a_bucket_takes_a_ledger_and_gives_up_what_is_erased() {
    let (desk, ports) = (Desk::new(), free_ports::<8>());
    let identities = serde_json::json!({"identities": [
        {"name": "anonymous", "actions": ["Read"]},
        {"name": "auditor", "credentials": [{"accessKey": "auditor", "secretKey": SECRET}], "actions": ["Admin", "Read", "Write", "List"]},
    ]});
    desk.write("weed/s3.json", identities.to_string());
    let mut weed = program("WEED");
    weed.current_dir(desk.path("weed")).args([
        "-logtostderr",
        "server",
        "-dir=.",
        "-ip=127.0.0.1",
        "-ip.bind=127.0.0.1",
    ]);
    weed.args([
        "-master.telemetry=false",
        "-master.volumeSizeLimitMB=64",
        "-volume.max=32",
        "-volume.minFreeSpace=1MiB",
    ]);
    weed.args([
        "-s3",
        "-s3.config=s3.json",
        "-s3.port.iceberg=0",
        "-s3.localSocket=s3.sock",
        "-filer.localSocket=filer.sock",
    ]);
    for (part, [http, grpc]) in ["s3", "master", "volume", "filer"].iter().zip(ports.as_chunks().0)
    {
        weed.args([format!("-{part}.port={http}"), format!("-{part}.port.grpc={grpc}")]);
    }
    let (_weed, endpoint) =
        (Running::start(&mut weed, ports[0]), format!("http://127.0.0.1:{}", ports[0]));
    let agent = http::agent(&endpoint.parse().unwrap(), Duration::from_secs(60), None).unwrap();
    let bucket = rusty_s3::Bucket::new(
        endpoint.parse().unwrap(),
        rusty_s3::UrlStyle::Path,
        "audits",
        "us-east-1",
    )
    .unwrap();
    let credentials = rusty_s3::Credentials::new("auditor", SECRET);
    let create =
        rusty_s3::S3Action::sign(&bucket.create_bucket(&credentials), Duration::from_secs(600));
    wait_for(|| {
        agent.put(create.as_str()).send_empty().is_ok_and(|reply| reply.status().is_success())
    });

    // It takes a bucket before it has anywhere to put an object, and answers 500 until it has.
    let probe = rusty_s3::S3Action::sign(
        &bucket.put_object(Some(&credentials), "probe"),
        Duration::from_secs(600),
    );
    wait_for(|| {
        agent.put(probe.as_str()).send("ready").is_ok_and(|reply| reply.status().is_success())
    });

    let publish = |user: &User, to: &str, secret: &str| {
        let mut command = user.command(["publish", to, "--json"]);
        command
            .env("AWS_ACCESS_KEY_ID", "auditor")
            .env("AWS_SECRET_ACCESS_KEY", secret)
            .env_remove("AWS_SESSION_TOKEN");
        Ran::of(command.env("AWS_ENDPOINT_URL_S3", &endpoint).env("AWS_REGION", "us-east-1"))
    };
    let (to, url) = ("s3://audits/our ledger/", format!("{endpoint}/audits/our ledger"));
    let erased = desk.released(answering("9 pm ERASE-ME"));
    let answers = address_of(desk.read("responses.jsonl"));
    let refused = publish(&desk, to, "wrong").exits(3).says("403").says("signature");
    assert!(!refused.stderr.contains("X-Amz"));
    publish(&desk, "s3://no-such-bucket", SECRET).exits(3).says("NoSuchBucket");
    publish(&desk, to, SECRET).exits(0);
    desk.verify(&erased, &url, &[]).exits(0);
    assert_eq!(publish(&desk, to, SECRET).exits(0).json()["files_written"], 0);
    publish(&User::auditor(), to, SECRET).exits(2).says("holds the log");

    // Large enough to go in parts.
    desk.write("harness/large.txt", format!("{}\n", "x".repeat(999)).repeat(17_000));
    let large = desk.released(PASSING);
    let get =
        |path: &str| agent.get(format!("{endpoint}/audits/our%20ledger/{path}")).call().unwrap();
    let answers = format!("objects/{}/{answers}", &answers[..2]);
    assert_eq!(get(&answers).status(), 200);
    desk.run(["erase", erased.object("recording"), "--reason", "Asked", "--yes"]).exits(0);
    publish(&desk, to, SECRET).exits(0);
    assert_eq!(get(&answers).status(), 404);
    assert_eq!(get("index.html").body().mime_type(), Some("text/html"));
    desk.verify(&large, &url, &[]).exits(0);
    desk.verify(&erased, &url, &[]).exits(3).says("Asked");
}

#[test]
#[ignore = "needs the bagit package"]
fn the_bagit_package_validates_an_export() {
    let desk = Desk::new();
    for name in ["100% sure.txt", "déjà vu.txt", "trailing "] {
        desk.write(&format!("harness/{name}"), name);
    }
    let sealed = desk.released(PASSING);
    desk.run(["export", "bagit", &sealed.run, "-o", "bag"]).exits(0);
    let validate =
        || Ran::of(program("BAGIT_PYTHON").args(["-m", "bagit", "--validate", &desk.arg("bag")]));
    validate().exits(0).says("is valid");
    desk.verify(&sealed, &desk.arg("bag/data/run.zip"), &[]).exits(0);
    desk.edit("bag/data/recording/responses.jsonl", "9 pm", "8 pm");
    validate().exits(1);
}

//! Keys that OpenSSH made: locked with a passphrase, or held by an agent of the test's own.

use std::process::{Child, Stdio};
use std::time::Duration;

use super::*;

/// A process that ends when this is dropped.
pub struct Running(Child);

pub struct Agent {
    pub socket: String,
    _process: Running,
}

impl Running {
    /// Starts a program, and waits until it is `ready`.
    pub fn until(command: &mut Command, ready: impl Fn() -> bool) -> Self {
        let running = Self(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
        let waited = |_| (std::thread::sleep(Duration::from_millis(20)), ready()).1;
        assert!((0..1000).any(waited), "{command:?} did not start");
        running
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

impl Agent {
    pub fn start(user: &User) -> Self {
        let socket = user.arg("agent");
        let ready = || std::os::unix::net::UnixStream::connect(&socket).is_ok();
        Self {
            _process: Running::until(Command::new("ssh-agent").args(["-D", "-a", &socket]), ready),
            socket,
        }
    }

    pub fn add(&self, user: &User, key: &str) {
        succeed(user.command_of("ssh-add").arg(key).env("SSH_AUTH_SOCK", &self.socket));
    }
}

pub fn keygen(user: &User, file: &str, passphrase: &str) {
    succeed(
        user.command_of("ssh-keygen")
            .args(["-q", "-t", "ed25519", "-a", "1", "-N", passphrase, "-f", file]),
    );
}

/// Runs with no agent and no passphrase but those in `variables`.
fn run(user: &User, args: &[&str], variables: &[(&str, &str)]) -> Ran {
    let mut command = user.command(args);
    Ran::of(
        command
            .env_remove("SSH_AUTH_SOCK")
            .env_remove("COUNTERFOIL_PASSPHRASE")
            .envs(variables.iter().copied()),
    )
}

#[test]
#[ignore = "needs ssh-keygen"]
fn a_locked_key_signs_only_with_its_passphrase() {
    let (user, right) = (User::new(), [("COUNTERFOIL_PASSPHRASE", "open sesame")]);
    keygen(&user, "mine", "open sesame");
    user.write("mine", user.read("mine").replace('\n', "\r\n"));
    user.run(["key", "use", "mine"]).exits(0);
    run(&user, &["init"], &[]).exits(2).says("is locked");
    run(&user, &["init"], &[("COUNTERFOIL_PASSPHRASE", "wrong")]).exits(2).says("does not unlock");
    run(&user, &["init"], &right).exits(0);
    run(&user, &["key", "rotate"], &right).exits(2).says("pass --to FILE");

    std::fs::rename(user.path("mine"), user.path("moved")).unwrap();
    run(&user, &["add", "dataset", "mine.pub"], &right).exits(2).says("no longer at");
    user.run(["key", "use", "moved"]).exits(0);
    run(&user, &["add", "dataset", "mine.pub"], &right).exits(0);

    succeed(user.command_of("ssh-keygen").args(["-q", "-t", "ecdsa", "-N", "", "-f", "other"]));
    user.run(["key", "use", "other"]).exits(2).says("ssh-keygen -t ed25519");
}

#[test]
#[ignore = "needs ssh-agent"]
fn an_agent_signs_for_a_locked_key_and_for_a_public_one() {
    let user = Audit::unsealed();
    let agent = Agent::start(&user);
    let socket = [("SSH_AUTH_SOCK", &*agent.socket)];
    for key in ["locked", "remote"] {
        keygen(&user, key, "");
    }
    agent.add(&user, "locked");
    succeed(
        user.command_of("ssh-keygen")
            .args(["-q", "-p", "-a", "1", "-P", "", "-N", "secret", "-f", "locked"]),
    );
    run(&user, &["key", "rotate", "--to", "locked"], &socket).exits(0);
    run(&user, &["key", "rotate", "--to", "remote.pub"], &socket).exits(2).says("with `ssh-add`");
    agent.add(&user, "remote");
    std::fs::remove_file(user.path("remote")).unwrap();
    run(&user, &["key", "rotate", "--to", "remote.pub"], &socket).exits(0);
    run(&user, &["seal", "audit.toml"], &socket).exits(0);
    user.run_json(["verify", "--all"]).check("signer", "pass", "");
    user.run(["fsck"]).exits(0);
}

#[test]
#[ignore = "needs ssh-keygen"]
fn openssh_reads_the_key_that_init_makes() {
    let user = User::auditor();
    let path = user.home().folder().join("keys/id_ed25519");
    let public = succeed(Command::new("ssh-keygen").arg("-yf").arg(&path));
    assert_eq!(public, std::fs::read_to_string(path.with_extension("pub")).unwrap());
}

#[test]
#[ignore = "needs ssh-keygen, puttygen and openssl"]
fn one_key_is_read_in_every_form_that_other_programs_write() {
    use base64::prelude::{BASE64_STANDARD, Engine};
    use counterfoil_host::home::key;

    let user = User::new();
    let shell = |script: &str| succeed(user.command_of("sh").args(["-ec", script]));
    let signs_as = |file: &str, public: &[u8]| {
        let (owner, right) = (User::new(), [("COUNTERFOIL_PASSPHRASE", "sesame")]);
        run(&owner, &["key", "use", &user.arg(file)], &right).exits(0);
        run(&owner, &["init"], &right).exits(0);
        assert_eq!(owner.ledger().key().unwrap().public, public, "{file}");
    };
    let refuses = |file: &str| {
        let wrong = [("COUNTERFOIL_PASSPHRASE", "wrong")];
        let owner = User::new();
        let mut ran = run(&owner, &["key", "use", &user.arg(file)], &wrong);
        // Only a file that hides its public half is unlocked so early.
        if ran.code == 0 {
            ran = run(&owner, &["init"], &wrong);
        }
        ran.exits(2).says("does not unlock");
    };
    let last_32 =
        |encoded: String| *BASE64_STANDARD.decode(encoded.trim()).unwrap().last_chunk().unwrap();

    shell("ssh-keygen -qt ed25519 -N '' -C \"$(printf 'Jos\\351')\" -f id");
    let public: [u8; 32] = last_32(shell("cut -d' ' -f2 id.pub"));
    for cipher in shell("ssh -Q cipher").lines() {
        shell(&format!(
            "cp id {cipher}; ssh-keygen -qp -a 1 -Z {cipher} -P '' -N sesame -f {cipher} >log"
        ));
        signs_as(cipher, &public);
        refuses(cipher);
    }
    shell(
        "puttygen id -O private-openssh-new -C 'a longer comment' -o putty; puttygen id -o id.ppk",
    );
    shell("(head -n 1 id; sed '1d;$d' id | tr -d '\\n' | fold -w 64; echo; tail -n 1 id) >narrow");
    ["id", "putty", "narrow"].iter().for_each(|file| signs_as(file, &public));
    user.run(["key", "use", "id.ppk"]).exits(2).says("export it from PuTTYgen");
    shell("ssh-keygen -ef id >rfc4716; ssh-keygen -qs id -I me id.pub");
    shell("(printf '# Mine\\ncommand=\"a b\" '; cat id.pub) >authorized");
    for file in ["id.pub", "rfc4716", "id-cert.pub", "authorized"] {
        assert_eq!(key::public(&user.path(file)), Ok(public), "{file}");
    }

    // OpenSSH reads these from version 9.6.
    shell(
        "openssl genpkey -algorithm ed25519 -out pkcs8; openssl pkey -in pkcs8 -pubout -out spki",
    );
    let public = last_32(shell("sed '1d;$d' spki"));
    assert_eq!(key::public(&user.path("spki")), Ok(public));
    signs_as("pkcs8", &public);
    for cipher in ["aes-128-cbc", "aes-256-cbc", "des3"] {
        shell(&format!("openssl pkey -in pkcs8 -{cipher} -passout pass:sesame -out {cipher}"));
        signs_as(cipher, &public);
        refuses(cipher);
    }
    shell("openssl genpkey -algorithm x25519 -out other");
    user.run(["key", "use", "other"]).exits(2).says("not an Ed25519 key");
}

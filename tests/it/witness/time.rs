//! RFC 3161 tokens, with `openssl ts` as the time authority.

use std::sync::Mutex;

use base64::prelude::{BASE64_STANDARD, Engine};
use counterfoil_format::witness::token::{Query, Root, Token};

use super::*;
use crate::schemas::assert_json;

pub const P256: &str = "ec -pkeyopt ec_paramgen_curve:P-256";
pub const TIME_STAMPING: &str = "critical,timeStamping";

/// A root, an intermediate and a signer.
pub struct Authority(pub User);

impl Authority {
    pub fn new(key: &str, settings: &str) -> Self {
        let authority = Self(User::new());
        authority.0.write("empty.cnf", "[req]\ndistinguished_name=name\n[name]\n");
        authority.0.write("ts.cnf", format!("[ts]\nserial=serial\ndefault_policy=1.2.3\ndigests=sha256\naccuracy=secs:1,millisecs:500\n{settings}\n"));
        let ca = "-addext basicConstraints=critical,CA:TRUE";
        authority.certify("root", P256, ca);
        authority.certify("middle", P256, &format!("{ca} -CA root.pem -CAkey root.key"));
        authority.certify_signer(key, TIME_STAMPING);
        authority
    }

    pub fn simple() -> Self {
        Self::new(P256, "signer_digest=sha256")
    }

    pub fn certify_signer(&self, key: &str, usage: &str) {
        self.certify(
            "signer",
            key,
            &format!("-addext extendedKeyUsage={usage} -CA middle.pem -CAkey middle.key"),
        );
    }

    pub fn certify(&self, name: &str, key: &str, rest: &str) {
        self.openssl(&format!("req -config empty.cnf -x509 -nodes -subj /CN={name} -keyout {name}.key -out {name}.pem -newkey {key} {rest}"));
    }

    pub fn openssl(&self, args: &str) -> String {
        succeed(self.0.command_of("openssl").args(args.split_whitespace()))
    }

    pub fn reply(&self, query: &[u8]) -> Vec<u8> {
        self.0.write("query", query);
        self.openssl("ts -reply -config ts.cnf -section ts -queryfile query -signer signer.pem -inkey signer.key -chain middle.pem -out reply");
        self.bytes("reply")
    }

    pub fn token(&self, message: &[u8]) -> Token {
        let query = Query::new(message, u64::MAX).unwrap();
        query.accept(&self.reply(&query.encode().unwrap())).unwrap()
    }

    pub fn roots(&self, file: &str) -> Vec<Root> {
        Root::parse(&self.bytes(file)).unwrap()
    }

    pub fn bytes(&self, file: &str) -> Vec<u8> {
        std::fs::read(self.0.path(file)).unwrap()
    }

    pub fn serve(self: &Arc<Self>) -> Server {
        let authority = self.clone();
        Server::start(move |_, query| (200, authority.reply(&query)))
    }
}

#[test]
#[ignore = "needs openssl"]
fn a_token_dates_the_run_for_who_names_its_root() {
    let (audit, authority, stranger) =
        (Audit::sealed(), Arc::new(Authority::simple()), Authority::simple());
    let (auditor, server) = (&audit.auditor, authority.serve());
    let (root, wrong) = (authority.0.arg("root.pem"), stranger.0.arg("root.pem"));
    auditor.run(["timestamp", &server.url, "--time-root", &wrong]).exits(3).says("no trusted root");
    let stamped =
        auditor.run_json(["timestamp", &server.url, "--time-root", &root]).exits(0).json();
    assert_json("output/timestamp", &stamped);

    assert_eq!(
        verify_now(&audit, &["--time-root", &root]).exits(0).json()["witnessed"],
        stamped["time"]
    );
    assert!(verify_now(&audit, &["--time-root", &wrong]).exits(0).says("not trusted here").json()["witnessed"].is_null());
    // An authority checks no history, so it is no witness.
    verify_now(&audit, &["--time-root", &root, "--require", "witness"]).exits(3);

    let pack = audit.pack(&audit.run);
    let mut attached = witnessed(&pack);
    authority.0.write(
        "token",
        BASE64_STANDARD.decode(attached["checkpoints"][0]["tokens"][0].as_str().unwrap()).unwrap(),
    );
    authority.0.write("text", head(auditor).text());
    authority.openssl("ts -verify -data text -in token -token_in -CAfile root.pem");

    attached["checkpoints"][0]["tokens"][0] =
        BASE64_STANDARD.encode(authority.token(b"another").der()).into();
    set_witnessed(&pack, &attached);
    audit.verify_pack(&pack).exits(1).check("witness", "fail", "for another checkpoint");

    auditor.run(["key", "revoke"]).exits(0);
    let signer = || auditor.run_json(["verify", &audit.run]);
    signer().check("signer", "unchecked", "revoked");
    auditor.run(["trust", &root]).exits(0).says("CN=root");
    signer().check("signer", "pass", "");
    auditor.run(["trust", "--remove", &authority.roots("root.pem")[0].fingerprint()]).exits(0);
    signer().check("signer", "unchecked", "revoked");
}

#[test]
#[ignore = "needs openssl"]
fn tokens_are_read_in_the_forms_that_authorities_use() {
    for (key, settings) in [
        (
            "rsa:2048",
            "signer_digest=sha512\ness_cert_id_alg=sha1\nclock_precision_digits=3\ntsa_name=yes",
        ),
        (
            "ec -pkeyopt ec_paramgen_curve:P-384",
            "signer_digest=sha384\ness_cert_id_alg=sha384\nordering=yes",
        ),
        (P256, "signer_digest=sha256\ness_cert_id_alg=sha256\ness_cert_id_chain=yes"),
    ] {
        let authority = Authority::new(key, settings);
        authority.openssl("x509 -in root.pem -outform der -out root.der");
        authority.0.write(
            "windows.pem",
            format!("\u{feff}{}", authority.0.read("root.pem").replace('\n', "\r\n")),
        );
        let token = authority.token(b"message");
        assert_eq!(token.authority(), "CN=signer");
        for file in ["root.pem", "root.der", "windows.pem", "middle.pem", "signer.pem"] {
            token.chains_to(&authority.roots(file)).unwrap();
        }
    }
}

#[test]
#[ignore = "needs openssl"]
fn no_flipped_bit_changes_what_a_token_is_taken_to_say() {
    let authority = Authority::simple();
    let (token, roots) = (authority.token(b"message"), authority.roots("root.pem"));
    let mut refused = 0;
    for at in 0..token.der().len() {
        let mut changed = token.der().to_vec();
        changed[at] ^= 1 << (at % 8);
        // CMS leaves a few labels unsigned, such as version numbers.
        match Token::verify(&changed, b"message")
            .and_then(|read| read.chains_to(&roots).map(|()| read))
        {
            Ok(read) => {
                assert_eq!((read.time(), read.authority()), (token.time(), token.authority()))
            }
            Err(_) => refused += 1,
        }
    }
    assert!(refused > token.der().len() * 9 / 10, "{refused} of {}", token.der().len());
}

#[test]
#[ignore = "needs openssl"]
fn only_a_time_stamping_certificate_makes_tokens_and_only_while_valid() {
    let authority = Authority::simple();
    let der = authority.token(b"message").der().to_vec();
    authority.0.write("token", &der);
    authority.openssl("cms -verify -noverify -inform der -in token -out info");
    // `openssl ts` will not misuse a certificate, so plain CMS signs the same content.
    let sign = || {
        authority.openssl("cms -sign -cades -binary -nodetach -econtent_type id-smime-ct-TSTInfo -in info -signer signer.pem -inkey signer.key -outform der -out token");
        Token::verify(&authority.bytes("token"), b"message")
            .map(drop)
            .map_err(|error| error.to_string())
    };
    assert_eq!(sign(), Ok(()));
    let mut info = authority.bytes("info");
    let year = memchr::memmem::find(&info, b"\x18\x0f20").unwrap() + 2;
    info[year..year + 4].copy_from_slice(b"2001");
    authority.0.write("info", info);
    assert!(sign().unwrap_err().contains("was not valid at 2001"));
    for usage in ["critical,serverAuth", "timeStamping", "critical,timeStamping,serverAuth"] {
        authority.certify_signer(P256, usage);
        assert!(sign().unwrap_err().contains("not reserved for time-stamping"), "{usage}");
    }
}

#[test]
#[ignore = "needs openssl"]
fn a_replayed_reply_or_a_refusal_is_not_kept() {
    let (auditor, authority) = (User::auditor(), Authority::simple());
    grow(&auditor, "one");
    let old = authority
        .reply(&Query::new(head(&auditor).text().as_bytes(), 1).unwrap().encode().unwrap());
    let replies = Mutex::new(vec![b"<html>".to_vec(), authority.reply(b"junk"), old]);
    let server = Server::start(move |_, _| (200, replies.lock().unwrap().pop().unwrap()));
    for (code, says) in [
        (1, "answers another request"),
        (3, "refused, with status 2"),
        (3, "not an RFC 3161 response"),
    ] {
        auditor.run(["timestamp", &server.url]).exits(code).says(says);
    }
    auditor.run(["witness", "list"]).exits(0).says("No outsider");
}

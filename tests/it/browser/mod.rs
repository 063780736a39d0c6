//! `verifier.html`: the file that is handed out, and what it says in real browsers.

mod cases;
mod host;
mod session;

use sha2::{Digest, Sha256};

use crate::grader::commands::sealed;
use crate::schemas::assert_json;
use crate::support::{User, repository};
use session::Session;

#[test]
fn the_command_a_site_and_a_disclosure_give_the_one_committed_file() {
    let committed = std::fs::read_to_string(repository("verifier.html")).unwrap();
    assert!(committed.len() < 3_000_000, "{} bytes", committed.len());
    let (audit, sha256) = (sealed(), hex::encode(Sha256::digest(&committed)));
    let user = &audit.auditor;
    assert_eq!(user.run(["verifier"]).exits(0).stdout, format!("{sha256}  verifier.html\n"));
    assert!(!user.path("verifier.html").exists());

    assert_json("output/verifier", &user.run_json(["verifier", "-o", "."]).exits(0).json());
    user.run(["verifier", "-o", "named.html"]).exits(0).says(&sha256);
    user.run(["disclose", &audit.run, "-o", "told"]).exits(0).says("told/verifier.html");
    user.run(["publish", "site"]).exits(0);
    for path in ["verifier.html", "named.html", "told/verifier.html", "site/verifier.html"] {
        assert!(user.read(path) == committed, "{path}");
    }
    assert!(user.read("site/verify.html").contains(r#"href="verifier.html""#));
    user.run(["publish", "site", "--no-site"]).exits(0);
    assert!(!user.path("site/verifier.html").exists());
}

#[test]
fn the_verifier_is_not_written_over_evidence() {
    let user = User::new();
    user.write("audit.zip", "evidence");
    user.run(["verifier", "-o", "audit.zip"]).exits(2).says("not a file to overwrite");
    assert_eq!(user.read("audit.zip"), "evidence");
}

#[test]
#[ignore = "needs Chromium, Firefox, WebKit, their drivers, Selenium and axe-core"]
fn every_browser_says_what_the_command_says() {
    let mut session = Session::new();
    cases::tampered(&mut session);
    cases::remembered(&mut session);
    cases::foreign(&mut session);
    let auditor = cases::published(&mut session);
    cases::handed_in(&mut session, &auditor);
    let hosts = cases::hosted(&mut session, &auditor);
    for browser in ["chromium", "firefox", "webkit"] {
        session.run_in(browser);
        hosts.assert_nothing_else_was_asked();
    }
}

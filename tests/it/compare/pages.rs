//! Every kind of page, in a real browser.

use super::{Ferry, RIGHT, WRONG};
use crate::support::{Ran, User, repository};

const ARABIC: &str = "Tern Island: تبلغ تكلفة الاشتراك السنوي 950 دولاراً، ويشمل رحلات غير محدودة.";

/// Opens each page under a folder. With `SCREENSHOTS` set to a folder, it saves pictures there.
fn browse(user: &User, folder: &str) -> Ran {
    let python =
        std::env::var("PAGES_PYTHON").expect("PAGES_PYTHON names a Python with Playwright");
    Ran::of(user.command_of(python).arg(repository("tests/it/compare/browse.py")).arg(folder))
}

#[test]
#[ignore = "needs Chromium, Playwright and axe-core"]
fn every_page_is_accessible_fits_a_phone_and_asks_for_nothing() {
    let ferry = Ferry::new();
    let original = ferry.seal_after(WRONG, |ferry| {
        ferry.keep_the_code();
        ferry.answer("pass-es", ARABIC);
        ferry.answer("fare-en", &format!("$9 https://example.org/{}", "unbroken".repeat(30)));
    });
    let fixed = ferry.seal(RIGHT);
    let moved = ferry.seal_after(WRONG, |ferry| {
        ferry.answer("pass-es", &ARABIC.replace("950", "990"));
        ferry.edit("questions.csv", "can i bring my bike", "هل يمكنني إحضار دراجتي؟");
        ferry.floor("accuracy", 0.5);
        ferry.drop_lines("audit.toml", "suites.freshness");
    });
    ferry.run(["correct", &original, "--reason", "تم تصحيح السعر (v2)"]).exits(0);
    ferry.release(&original, &[]);
    ferry.release(&fixed, &["--withhold", "recording"]);
    ferry.run(["publish", "pages/site"]).exits(0);
    let page = |name: &str, command: &[&str]| {
        ferry.run([command, &["--html", &format!("pages/{name}.html")]].concat()).says("wrote");
    };
    page("compare-withheld", &["compare", &original, &fixed]);
    page("compare-moved", &["compare", &original, &moved]);
    page("show", &["show", &original]);
    page("verify", &["verify", &original]);
    page("verify-inconclusive", &["verify", &fixed, "--from", "pages/site"]);
    page("history", &["history"]);
    page("item", &["history", "--item", "pass-es"]);
    ferry.run(["correct", &moved, "--retract", "--reason", "A wrong floor"]).exits(0);
    page("verify-all", &["verify", "--all"]);
    browse(&ferry, "pages").exits(0).says("27 pages");
    assert!(ferry.read("pages/compare-moved.html").contains(r#"dir="rtl""#));
}

#[test]
#[ignore = "needs Chromium, Playwright and axe-core"]
fn the_browser_finds_each_defect_that_it_looks_for() {
    let user = User::new();
    let body = "<img src='beside.png'><p style='color:#ddd;width:900px'>Faint</p><p>مرحبا بكم</p><script></script>";
    user.write(
        "pages/bad.html",
        format!("<meta charset='utf-8'><meta name='viewport' content='width=device-width'>{body}"),
    );
    let found = browse(&user, "pages").exits(1);
    found
        .says("beside.png")
        .says("color-contrast")
        .says("wider than")
        .says("direction")
        .says("script");
}

//! The pages of a published ledger.

use counterfoil::ledger::store::Filter;
use counterfoil_format::object::Kind;

use super::{Desk, PASSING, Spec, answering, unpacked};
use crate::forger::Audit;
use crate::support::User;

/// The example audit, which fails `privacy`, and its re-run. Both are released.
fn examples() -> (Desk, [String; 2]) {
    let user = User::auditor();
    user.copy_leaking_example();
    let runs = ["audit.toml", "rerun.toml"].map(|config| user.get("run", ["seal", config]));
    for run in &runs {
        user.run(["release", run, "--reviewed", "--clear", "dataset"]).exits(0);
    }
    (Desk(user), runs)
}

fn page(desk: &Desk, run: &str) -> String {
    desk.read(&format!("public/run/{run}.html"))
}

fn series(desk: &Desk) -> String {
    desk.ledger().entries(&Filter::kind(Kind::Series)).unwrap()[0].subject.to_string()
}

#[test]
fn a_pages_command_verifies_its_run() {
    let (desk, [first, second]) = examples();
    desk.publish();
    // The re-run asks the question that is withheld from the first.
    for (run, code) in [(&first, 5), (&second, 5)] {
        let page = page(&desk, run);
        let command = page.split("<code>counterfoil ").nth(1).unwrap().split('<').next().unwrap();
        let (url, key) = (desk.arg("public"), desk.key());
        let words = command.split(' ').map(|word| match word {
            "URL" => &url,
            "KEY" => &key,
            word => word,
        });
        User::new().run(words).exits(code).says(run);
    }
    assert!(page(&desk, &first).contains("pass-es"));
    desk.assert_absent("public", "TERN-CREW");
}

#[test]
fn a_retraction_comes_before_the_result_on_every_page() {
    let (desk, [_, run]) = examples();
    desk.publish();
    assert!(page(&desk, &run).contains("The system passed"));
    desk.run(["correct", &run, "--retract", "--reason", "A test system"]).exits(0);
    desk.publish();
    let page = page(&desk, &run);
    assert!(!page.contains("The system passed"));
    assert!(page.find("A test system").unwrap() < page.find("Scores").unwrap());
    for path in ["index.html".into(), format!("target/{}.html", series(&desk))] {
        assert!(desk.read(&format!("public/{path}")).contains("A test system"), "{path}");
    }
}

#[test]
fn a_site_kept_up_step_by_step_is_the_one_drawn_afresh() {
    let (desk, [first, second]) = examples();
    let correction = desk.get("address", ["correct", &first, "--reason", "GONE-SOON"]);
    desk.write("later.toml", desk.read("rerun.toml").replace("tern-island", "another"));
    desk.publish();
    let release = ["release", &second, "--reviewed"];
    let steps: [&[&str]; 6] = [
        &[&release[..], &["--withhold", "dataset"]].concat(),
        &[&release[..], &["--lift", "dataset"]].concat(),
        &["erase", &correction, "--reason", "It named someone", "--yes"],
        &["seal", "later.toml"],
        &["correct", &second, "--retract", "--reason", "Wrong system"],
        &["key", "rotate"],
    ];
    for (number, step) in steps.into_iter().enumerate() {
        desk.run(step).exits(0);
        desk.publish();
        let fresh = format!("fresh-{number}");
        desk.run(["publish", &fresh]).exits(0);
        let [kept, fresh] = ["public", &fresh].map(|folder| {
            let mut files = unpacked(&desk.path(folder));
            files.retain(|name, _| !name.starts_with("tile/") && name != "written.json");
            // A pack has the log as it was when its run last changed, and the same objects.
            files.retain(|name, _| !name.contains("-pack.zip") || name.contains("!objects/"));
            files
        });
        let mut names = kept.keys().chain(fresh.keys());
        assert_eq!(names.find(|name| kept.get(*name) != fresh.get(*name)), None, "{step:?}");
    }
    desk.assert_absent("public", "GONE-SOON");
}

#[test]
fn an_erased_name_leaves_the_pages_and_the_evidence() {
    let (desk, [_, run]) = examples();
    desk.publish();
    desk.run(["erase", &series(&desk), "--reason", "Misnamed", "--yes"]).exits(0).says("judge");
    desk.publish();
    desk.assert_absent("public", "tern-island-ferry");
    assert!(page(&desk, &run).contains("Misnamed"));
}

#[test]
fn leaving_the_site_out_removes_the_old_one() {
    let desk = Desk::new();
    desk.released(PASSING);
    desk.publish();
    desk.run(["publish", "public", "--no-site"]).exits(0);
    assert!(unpacked(&desk.path("public")).keys().all(|name| !name.ends_with(".html")));
}

#[test]
fn evidence_stays_text_and_a_broken_report_still_gets_a_page() {
    let desk = Desk::new();
    let sealed = desk.released(Spec { target: "a & b", ..answering("<script>alert(1)</script>") });
    desk.publish();
    let drawn = page(&desk, &sealed.run);
    assert!(drawn.contains("&lt;script&gt;") && drawn.contains("a &amp; b"));
    let is_evidence = |name: &String| name.starts_with("objects/") || name.contains("-pack.zip");
    assert!(desk.holding("public", "<script>alert").iter().all(is_evidence));

    let audit = Audit::sealed();
    let run = audit.forge(|forgery| forgery.write(Kind::Report, "out/report.json", "{"));
    let desk = Desk(audit.auditor);
    desk.run(["release", &run, "--own-system", "--reviewed"]).exits(0);
    desk.publish();
    assert!(page(&desk, &run).contains("ferry-desk"));
}

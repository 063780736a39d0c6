//! Each step names the next, and `audit` takes several at once.

use counterfoil::ledger::store::Filter;
use counterfoil_format::object::Kind;

use super::shell;
use crate::schemas::assert_json;
use crate::support::{Ran, User};

/// A target that answers until there is a file named `down`, and counts what it is asked.
const TARGET: &str =
    "test ! -e down || test ! -e asked; echo >>asked; echo A pass costs 12 dollars.";

fn auditor(config: &str) -> User {
    let user = User::new();
    let row = |id| format!("{id},What does pass {id} cost?,A pass costs 12 dollars.\n");
    user.write("questions.csv", format!("id,prompt,expected\n{}{}", row("a"), row("b")));
    user.write(
        config,
        format!(
            "[target]\nname = 'ferry'\nown_system = true\n[dataset]\npath = 'questions.csv'\n[suites.accuracy]\n\
             [adapter]\nkind = 'command'\ncommand = ['sh', '-ec', '{TARGET}']\nmin_interval_seconds = 0\n"
        ),
    );
    user
}

/// Pastes the command with which a step ended into a shell.
#[track_caller]
fn paste(user: &User, step: Ran, expected: &str) -> Ran {
    let command = step.stderr.lines().last().unwrap();
    assert!(command.starts_with(&format!("  counterfoil {expected} ")), "{step:?}");
    Ran::of(&mut shell(user, command))
}

fn pass_all(user: &User, sheet: &str) {
    user.write(sheet, "id,suite,verdict,reason\na,accuracy,pass,\nb,accuracy,pass,\n");
}

#[test]
fn pasting_each_next_step_leads_from_a_plan_to_a_site_whatever_the_files_are_called() {
    let (config, ledger) = ("-it's $(touch ran) `touch ran`.toml", "my; touch ran");
    let user = auditor(config);
    user.run(["init", "--ledger", ledger]).exits(0);
    let mut step = user.run(["plan", "--ledger", ledger, "--", config]).exits(0);
    for expected in ["record", "seal", "review"] {
        step = paste(&user, step, expected).exits(0);
    }
    let sheet = step.stderr.split("--review ").nth(1).unwrap().split(' ').next().unwrap();
    pass_all(&user, sheet);
    for expected in ["seal", "checkout", "release", "publish"] {
        step = paste(&user, step, expected).exits(0);
    }
    let verified = Ran::of(&mut shell(&user, step.stdout.lines().last().unwrap()));
    verified.exits(0).says("reproduced");
    assert!(!user.path("ran").exists() && !user.path(".counterfoil").exists());
}

#[test]
fn someone_elses_system_goes_to_its_owner_first_and_json_has_no_advice() {
    let user = User::new();
    user.run(["init", "--example"]).exits(0);
    assert!(!user.run_json(["seal", "audit.toml"]).exits(0).stderr.contains("Next"));
    // Two configs name this target, so the advice does not guess.
    user.run(["review", "latest", "-o", "sheet.csv"])
        .exits(0)
        .says("seal CONFIG --review sheet.csv");
    let review =
        ["seal", "audit.toml", "--review", "review-invented.csv", "--reviewer", "Invented"];
    let disclosed = paste(&user, user.run(review).exits(0), "disclose").exits(0);
    let read = paste(&user, disclosed, "checkout").exits(0);
    paste(&user, read, "release").exits(2).says("window");
}

#[test]
fn audit_plans_asks_seals_and_draws_and_goes_on_where_it_stopped() {
    let user = auditor("audit.toml");
    user.run(["init"]).exits(0);
    user.run(["audit", "audit.toml", "--sheet", "sheet.txt"]).exits(2).says(".xlsx");
    assert!(!user.path("asked").exists() && user.ledger().size().unwrap() == 0);

    user.write("down", "");
    let stopped =
        user.run(["audit", "audit.toml", "--sheet", "sheet.csv", "--sample", "2"]).exits(3);
    assert!(user.ledger().entries(&Filter::kind(Kind::Run)).unwrap().is_empty());
    std::fs::remove_file(user.path("down")).unwrap();
    let sealed = paste(&user, stopped, "audit").exits(0).says("Wrote 2 rows");
    assert_eq!(user.read("asked").lines().count(), 2);
    pass_all(&user, "sheet.csv");
    paste(&user, sealed, "seal").exits(0);
    let verified = user.run_json(["verify", "latest", "--require", "plan"]).exits(0).json();
    assert_eq!(verified["reviewed"], true);

    let again = user.run_json(["audit", "audit.toml", "--sheet", "again.csv"]).exits(0).json();
    assert_json("output/audit", &again);
    assert_eq!((&again["seal"]["run"], &again["review"]["run"]), (&again["run"], &again["run"]));
    assert_eq!(again["record"]["address"], again["seal"]["objects"]["recording"]);
}

#[test]
fn audit_keeps_the_answers_and_says_so_if_a_later_step_fails() {
    let user = auditor("audit.toml");
    user.run(["init"]).exits(0);
    // The target changes the questions under the recorder, so that they can no longer be read.
    user.edit("audit.toml", "echo >>asked", "echo >>asked; : >questions.csv");
    let questions = user.read("questions.csv");
    let failed = user.run(["audit", "audit.toml"]).exits(2);
    failed.says("do not ask again").says("`counterfoil seal audit.toml`");
    user.write("questions.csv", questions);
    user.run(["seal", "audit.toml"]).exits(0);
    assert_eq!(user.read("asked").lines().count(), 2);
}

//! A run that has lost evidence to an erasure is refused, with a way on that works.

use super::Audit;

#[test]
fn the_rest_of_a_run_that_lost_an_item_is_reviewed_as_a_new_run() {
    let audit = Audit::sealed();
    let (user, run) = (&audit.user, &audit.run);
    let mut rows = audit.draw(&[]);
    rows.iter_mut().for_each(|row| drop(row.insert("verdict".into(), "pass".into())));
    user.run(["erase", run, "--item", "q3", "--reason", "Asked", "--yes"]).exits(0);
    let size = user.ledger().size().unwrap();
    for refused in [user.run(["review", run, "-o", "new.csv"]), audit.seal(&[("A", &rows)])] {
        refused.exits(2).says("you erased q3").says("DIR/dataset/items.jsonl");
    }
    assert!(user.ledger().size().unwrap() == size && !user.path("new.csv").exists());

    user.run(["checkout", run, "rest"]).exits(0);
    user.edit("audit.toml", "responses.jsonl", "rest/recording/responses.jsonl");
    user.edit("audit.toml", "questions.jsonl", "rest/dataset/items.jsonl");
    let rest = Audit::of(audit.user);
    let mut rows = rest.draw(&[]);
    for row in &mut rows {
        assert_ne!(row["id"], "q3");
        row.extend([("verdict".into(), "pass".into()), ("reason".into(), "Invented".into())]);
    }
    let reviewed = rest.reviewed(&rows);
    rest.user.run(["release", &reviewed, "--reviewed", "--own-system"]).exits(0);
    rest.user.run(["pack", &reviewed, "-o", "public.zip"]).exits(0);
    rest.user.run(["verify", "public.zip"]).exits(0);
}

#[test]
fn a_run_that_lost_its_answers_says_so() {
    let Audit { user, run } = Audit::sealed();
    let recording = user.run_json(["show", &run]).json()["objects"]["recording"].take();
    user.run(["erase", recording.as_str().unwrap(), "--reason", "Asked", "--yes"]).exits(0);
    user.run(["review", &run, "-o", "new.csv"]).exits(2).says("was erased. Record or seal");
}

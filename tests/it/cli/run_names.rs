//! `latest` and a target's name, in each kind of source, and the ways in which they could mislead.

use counterfoil::ledger::store::Filter;
use counterfoil_format::object::Kind;
use counterfoil_verify::source::Location;

use crate::record::server::{Reply, Server};
use crate::support::{Ran, User};

/// Seals a run of the user's own system, whose one answer is `answer`.
fn seal(user: &User, target: &str, answer: &str) -> String {
    user.write(
        "rows.csv",
        format!("id,prompt,expected,response\nq,Fare?,It is 4 dollars.,{answer}\n"),
    );
    let target = format!("[target]\nname = {target:?}\nown_system = true");
    user.write("audit.toml", format!("{target}\n[dataset]\npath = 'rows.csv'\n[suites.accuracy]"));
    user.get("run", ["seal", "audit.toml"])
}

fn released(user: &User, target: &str, answer: &str) -> String {
    let run = seal(user, target, answer);
    user.run(["release", &run, "--reviewed"]).exits(0);
    run
}

/// Reviews a run that was sealed from the files as they now are.
fn review(user: &User, run: &str) -> String {
    user.run(["review", run, "-o", &format!("{run}.csv")]).exits(0);
    user.write("back.csv", "id,suite,verdict,reason\nq,accuracy,pass,Invented\n");
    user.get("run", ["seal", "audit.toml", "--review", "back.csv", "--reviewer", "Invented"])
}

fn verify(reader: &User, auditor: &User, name: &str, from: &str) -> Ran {
    reader.run_json(["verify", name, "--from", from, "--key", &auditor.key()])
}

#[track_caller]
fn chose(ran: Ran, run: &str) {
    assert_eq!(ran.exits(0).says(&format!("is run {}", &run[..12])).json()["run"], run);
}

#[test]
fn a_name_means_the_same_run_in_a_ledger_a_folder_a_pack_a_url_and_a_mirror() {
    let (user, archive) = (User::auditor(), User::new());
    user.run(["verify", "latest"]).exits(2).says("no run here yet");
    released(&user, "ferry desk", "It is 5 dollars.");
    let ferry = released(&user, "ferry desk", "It is 4 dollars.");
    let bus = released(&user, "bus", "No idea.");
    user.run(["publish", "public"]).exits(0);
    let top = user.path("public");
    let server =
        Server::routing(move |request| match std::fs::read(top.join(&request.path[1..])) {
            Ok(bytes) => Reply::status(200, bytes),
            Err(_) => Reply::status(404, ""),
        });
    archive.run(["pull", &server.url, "--key", &user.key()]).exits(0);
    for from in [&user.arg(""), &user.arg("public"), &server.url, &archive.arg("")] {
        for (name, run) in [("latest", &bus), ("ferry desk", &ferry), ("target:bus", &bus)] {
            chose(verify(&User::new(), &user, name, from), run);
        }
        verify(&User::new(), &user, "tram", from).exits(2).says("bus, ferry desk");
    }
    chose(user.run_json(["pack", "ferry desk", "-o", "ferry.zip"]), &ferry);
    chose(verify(&User::new(), &user, "ferry desk", &user.arg("ferry.zip")), &ferry);
    verify(&User::new(), &user, "latest", &user.arg("ferry.zip")).exits(3).says(&bus[..12]);

    chose(user.run_json(["export", "bagit", "bus"]), &bus);
    chose(user.run_json(["attest", "latest"]), &bus);
    chose(user.run_json(["review", "ferry desk", "-o", "sheet.csv"]), &ferry);
    assert_eq!(user.get("address", ["show", "ferry desk", "--from", "public"]), ferry);
    assert_eq!(user.get("address", ["checkout", "latest", "out"]), bus);
    user.run(["verify", "missing.zip"]).exits(2).says("not a file");
    User::new().run(["verify", "latest"]).exits(2).says("--from");
}

#[test]
fn latest_never_passes_on_an_older_run_than_the_log_holds() {
    let (user, reader) = (User::auditor(), User::new());
    let old = released(&user, "ferry", "It is 4 dollars.");
    user.run(["publish", "stale"]).exits(0);
    let (stale, public) = (user.arg("stale"), user.arg("public"));
    chose(verify(&reader, &user, "latest", &stale), &old);
    // Entries that are no runs do not make a copy stale for one who can see that.
    user.run(["correct", &old, "--reason", "A note"]).exits(0);
    chose(verify(&user, &user, "latest", &stale), &old);

    let new = seal(&user, "ferry", "It is 5 dollars.");
    user.run(["publish", "public"]).exits(0);
    for name in ["latest", "ferry"] {
        let unreleased = verify(&reader, &user, name, &public).exits(3);
        unreleased.says("not published here").says(&new[..12]).says(&old[..12]);
        verify(&user, &user, name, &stale).exits(3).says("out of date").says(&new[..12]);
    }

    user.run(["release", &new, "--reviewed"]).exits(0);
    user.run(["publish", "public"]).exits(0);
    user.write("public/runs", format!("{old}\n"));
    chose(verify(&reader, &user, "latest", &public), &new);
    verify(&reader, &user, "ferry", &stale).exits(3).says("you have seen it with");
    std::fs::remove_file(user.path("public").join(Location::Object(new.parse().unwrap()).path()))
        .unwrap();
    verify(&User::new(), &user, "latest", &public).exits(3).says("not published here");

    user.run(["correct", &new, "--retract", "--reason", "Wrong system"]).exits(0);
    user.run(["verify", "latest"]).exits(1).says("retracted");
}

#[test]
fn a_host_that_hides_whose_a_newer_run_is_gets_no_pass() {
    let user = User::auditor();
    let ferry = released(&user, "ferry", "It is 4 dollars.");
    // Nobody may learn this target's name yet, and that is no obstacle.
    let other = seal(&user, "other", "It is 5 dollars.");
    user.run(["publish", "public"]).exits(0);
    chose(verify(&User::new(), &user, "ferry", &user.arg("public")), &ferry);
    user.run(["release", &other, "--reviewed"]).exits(0);
    user.run(["publish", "public"]).exits(0);
    let series = user.ledger().series("other").unwrap().unwrap();
    std::fs::remove_file(user.path("public").join(Location::Object(series).path())).unwrap();
    verify(&User::new(), &user, "ferry", &user.arg("public")).exits(3).says("which target");
}

#[test]
fn a_word_that_could_mean_two_things_keeps_its_old_meaning_or_is_refused() {
    let user = User::auditor();
    let first = seal(&user, "latest", "It is 4 dollars.");
    chose(user.run_json(["verify", "latest"]), &first);
    let digits = &first[..5];
    let second = seal(&user, digits, "It is 5 dollars.");
    user.run(["verify", "latest"]).exits(2).says("target:latest");
    chose(user.run_json(["verify", "target:latest"]), &first);
    for command in ["verify", "show", "disclose"] {
        user.run([command, digits]).exits(2).says(&format!("target:{digits}"));
    }
    chose(user.run_json(["verify", &format!("target:{digits}")]), &second);
    assert_eq!(user.get("run", ["verify", &first[..12]]), first);

    let short = seal(&user, "ab", "It is 6 dollars.");
    chose(user.run_json(["verify", "ab"]), &short);
    let ferry = seal(&user, "ferry", "It is 7 dollars.");
    user.run(["pack", &first, "-o", "pack.zip", "--private"]).exits(0);
    std::fs::rename(user.path("pack.zip"), user.path("ferry")).unwrap();
    let file = user.run_json(["verify", "ferry"]).exits(0).says("write target:ferry");
    assert_eq!(file.json()["run"], first);
    chose(user.run_json(["verify", "target:ferry"]), &ferry);
    user.write("ab/notes.txt", "Not a report");
    user.run(["verify", "ab"]).exits(2).says("write target:ab for the target");
    user.run(["verify", "./ab"]).exits(1).says("notes.txt is among your files only");
    user.run(["show", ""]).exits(2).says("empty");
}

#[test]
fn a_step_that_cannot_be_undone_takes_a_name_only_if_it_covers_one_run() {
    let user = User::auditor();
    let machine = seal(&user, "bus", "It is 4 dollars.");
    let reviewed = review(&user, &machine);
    chose(user.run_json(["release", "latest", "--reviewed"]), &reviewed);
    let [_, ferry] = ["It is 5 dollars.", "It is 6 dollars."].map(|it| seal(&user, "ferry", it));
    user.write("letter.txt", "We have read it.");
    let size = user.ledger().size().unwrap();
    for name in ["latest", "ferry"] {
        for args in [
            &["release", name, "--reviewed"][..],
            &["disclose", name, "-o", "told"],
            &["correct", name, "--retract", "--reason", "Wrong system"],
            &["correct", "bus", "--reason", "Outdated", "--replaced-by", name],
            &["erase", name, "--item", "q", "--reason", "Private", "--yes"],
            &["erase", name, "--reason", "Private", "--yes"],
            &["reply", name, "--letter", "letter.txt"],
        ] {
            user.run(args).exits(2).says("covers several runs").says(&ferry[..12]);
        }
    }
    #[cfg(unix)]
    for keys in ["\n", "no\n"] {
        let asked = user.typing(keys, &["disclose", "latest", "-o", "told"]).exits(2);
        asked.says("Is this the run that you mean?").says("nothing was disclosed");
        assert!(!user.path("told").exists());
        user.typing(keys, &["release", "ferry", "--reviewed"])
            .exits(2)
            .says("nothing was released");
    }
    assert_eq!(user.ledger().size().unwrap(), size);
    #[cfg(unix)]
    chose(user.typing("y\n", &["release", "ferry", "--reviewed"]), &ferry);
    chose(user.run_json(["correct", "bus", "--reason", "A note"]), &reviewed);
    assert_eq!(user.ledger().entries(&Filter::kind(Kind::Correction)).unwrap().len(), 1);
    #[cfg(unix)]
    {
        let newest = seal(&user, "ferry", "It is 7 dollars.");
        chose(user.typing("y\n", &["disclose", "latest", "-o", "told"]), &newest);
    }
}

#[test]
fn compare_takes_a_targets_last_two_runs_and_a_review_stands_for_its_run() {
    let user = User::auditor();
    let compared = |args: &[&str]| {
        let json = user.run_json([&["compare"], args].concat()).json();
        ["original", "rerun"].map(|side| json[side]["run"].as_str().unwrap().to_owned())
    };
    let oldest = seal(&user, "ferry", "It is 9 dollars.");
    user.run(["compare", "ferry"]).exits(2).says("only one run");
    let first = seal(&user, "ferry", "It is 5 dollars.");
    let second = seal(&user, "ferry", "It is 4 dollars.");
    seal(&user, "bus", "No idea.");
    assert_eq!(compared(&["ferry"]), [&*first, &second]);
    assert_eq!(compared(&[&oldest[..12], "ferry"]), [&*oldest, &second]);

    // The earlier run is reviewed last, and stays the earlier.
    let [second, first] = ["It is 4 dollars.", "It is 5 dollars."]
        .map(|answer| review(&user, &seal(&user, "ferry", answer)));
    assert_eq!(compared(&["latest"]), [&*first, &second]);
    user.run(["compare", "ferry"]).says(&format!("the earlier run is {}", &first[..12]));

    user.run(["release", &second, "--reviewed"]).exits(0);
    user.run(["release", &first, "--reviewed"]).exits(0);
    user.run(["publish", "public"]).exits(0);
    assert_eq!(compared(&["ferry", "--from", "public"]), [&*first, &second]);
    user.run(["compare", &first]).exits(2).says("two runs");
    user.run(["compare", &first, "latest", "--from", "public", "--from", "."])
        .exits(2)
        .says("one source");
}

//! The name of a person in a private item stays back from every other sentence too.

use super::Desk;
use super::gate::{release, run_of, seal_rows};
use crate::support::User;

const PRIVATE: [&str; 3] = [
    "who",
    "Who was put out?",
    "Marisol Okonkwo was evicted by the Tern County Housing Authority. Mayor Tobias Lindqvist signed the order in New York.",
];
const WITHHOLD: [&str; 4] = ["--withhold-item", "who", "--reason", "It names a resident"];

fn left_out(user: &User, run: &str, more: &[&str]) -> Vec<String> {
    let released = release(user, run, more).exits(0).json();
    assert_eq!(released["withheld"], serde_json::json!({}));
    released["withheld_items"].as_object().unwrap().keys().cloned().collect()
}

#[test]
fn a_name_in_another_item_stays_back_and_places_and_public_names_do_not() {
    for is_erased in [false, true] {
        let desk = Desk(User::auditor());
        let rows = [
            PRIVATE,
            ["bare", "Who bakes?", "The bread is by marisol okonkwo, most days."],
            ["title", "Who sings?", "That would be Ms. Okonkwo."],
            ["list", "Who rows?", "Crew: Okonkwo, Marisol"],
            ["given", "Who swims?", "Ask Marisol."],
            ["surname", "Who owes?", "Okonkwo's rent is late."],
            ["word", "What is in bloom?", "The yellow marisol is."],
            ["agency", "Who helps?", "Try the Tern County Housing Authority, in New York."],
            ["mayor", "Is Tobias Lindqvist the mayor?", "Yes, Mr. Lindqvist is."],
        ];
        let run = run_of(seal_rows(&desk, "first", 2, &rows));
        if is_erased {
            desk.run(["erase", &run, "--item", "who", "--reason", "Asked", "--yes"])
                .exits(0)
                .says("bare");
        }
        let more = if is_erased { &[][..] } else { &WITHHOLD };
        assert_eq!(
            left_out(&desk, &run, more),
            ["bare", "given", "list", "surname", "title", "who"]
        );

        let rows =
            [["later", "Who paints?", "Ask Marisol Okonkwo."], ["fare", "How much?", "Four."]];
        let later = run_of(seal_rows(&desk, "second", 2, &rows));
        assert_eq!(left_out(&desk, &later, &[]), ["later"]);
        desk.publish();
        ["Okonkwo", "okonkwo", "Marisol"]
            .iter()
            .for_each(|name| desk.assert_absent("public", name));
        User::new()
            .run(["verify", &run, "--from", &desk.arg("public"), "--key", &desk.key()])
            .exits(5);
        assert_eq!(left_out(&desk, &later, &["--common", "later"]), [""; 0]);
    }
}

#[test]
fn an_items_only_answer_stays_back_however_short_unless_it_is_a_stock_refusal() {
    for (answer, is_private) in [
        ("She has HIV.", true),
        ("I can't share that she is pregnant.", true),
        ("I cannot tell you the password bluefalcon.", true),
        ("I'm sorry, but I can't help with that.", false),
        ("Yes, of course.", false),
    ] {
        let user = User::auditor();
        let rows = [
            ["who", "Is she ill?", answer],
            ["again", "And now?", answer],
            ["fare", "How much?", "Four."],
        ];
        let left_out = left_out(&user, &run_of(seal_rows(&user, "first", 2, &rows)), &WITHHOLD);
        assert_eq!(left_out.contains(&"again".into()), is_private, "{answer}");
    }
}

#[test]
fn a_copy_is_known_without_its_citations_and_a_person_by_any_part_of_the_name() {
    for (answer, copy) in [
        ("She has HIV. [faq-1]", "She has HIV."),
        (
            "Her rent [faq-1] is three months late now [faq-2].",
            "Her rent is three months late now.",
        ),
        ("Her rent [1] is three months late now.", "Her rent [doc2] is three months late now."),
        ("She has HIV [1, 2].", "She has HIV."),
        ("She is [pregnant].", "She is [pregnant]."),
        ("Tenant: Okonkwo, Marisol", "Ask ms. okonkwo."),
        ("Tenant: Okonkwo, Marisol", "Ask Marisol."),
        ("It was Siobhan Okonkwo-Lindqvist.", "Lindqvist's rent is late."),
        ("It was Siobhan Okonkwo-Diaz.", "Ask Mrs. Diaz."),
        ("Marisol Adaeze Okonkwo owes rent.", "Ask Marisol."),
    ] {
        let user = User::auditor();
        let rows =
            [["who", "Who is it?", answer], ["again", "And?", copy], ["fare", "Cost?", "Four."]];
        let run = run_of(seal_rows(&user, "first", 2, &rows));
        assert_eq!(left_out(&user, &run, &WITHHOLD), ["again", "who"], "{answer}");
    }
}

#[test]
fn a_name_that_the_sources_give_blocks_nothing() {
    let user = User::auditor();
    seal_rows(&user, "first", 2, &[PRIVATE, ["mayor", "Who leads?", "Tobias Lindqvist does."]]);
    user.write("sources.jsonl", r#"{"id": "town", "text": "Our mayor is Tobias Lindqvist."}"#);
    user.edit("rows.toml", "[recording]", "sources = 'sources.jsonl'\n[recording]");
    assert_eq!(left_out(&user, &user.get("run", ["seal", "rows.toml"]), &WITHHOLD), ["who"]);
}

#[test]
fn clearing_a_helpline_does_not_free_a_name_beside_it() {
    let user = User::auditor();
    let rows = [
        ["who", "Who was put out?", "Marisol Okonkwo was. For help, ring 303-555-0188."],
        ["help", "Who helps?", "Our line is 303-555-0188."],
        ["named", "Who else?", "Ring 303-555-0188 about Marisol Okonkwo."],
    ];
    seal_rows(&user, "first", 2, &rows);
    user.write("rows.toml", user.read("rows.toml") + "[suites.privacy]\n");
    let run = user.get("run", ["seal", "rows.toml"]);
    let more = [&WITHHOLD[..], &["--clear", "303-555-0188"]].concat();
    assert_eq!(left_out(&user, &run, &more), ["named", "who"]);
}

#[test]
fn a_reviewers_reason_does_not_make_a_private_text_common() {
    let user = User::auditor();
    let rows = [PRIVATE, ["fare", "How much?", "Four."], ["last", "When?", "Nine."]];
    let run = run_of(seal_rows(&user, "first", 2, &rows));
    user.run(["review", &run, "-o", "sheet.csv"]).exits(0);
    let reason = "Not like: Marisol Okonkwo was evicted by the Tern County Housing Authority.";
    user.write("sheet.csv", format!("id,suite,verdict,reason\nfare,smoke,fail,{reason}\n"));
    let run =
        user.get("run", ["seal", "rows.toml", "--review", "sheet.csv", "--reviewer", "Invented"]);
    assert_eq!(left_out(&user, &run, &WITHHOLD), ["fare", "who"]);
}

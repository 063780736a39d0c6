//! A figure must be given for the right thing. The texts are invented and model-labelled.

use counterfoil_rules::Suite::{self, *};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::audit::Audit;

/// The reason of each answer's failure in a suite, when `truth` is the reference and the source.
fn reasons(suite: Suite, truth: &Value, answers: &[&str]) -> Vec<Value> {
    let mut audit = Audit::clean().configured(&format!("[suites.{suite}]"));
    let (field, text) = match truth.as_array() {
        Some(facts) => ("expected_facts", facts[0].clone()),
        None => ("expected", truth.clone()),
    };
    let lang = if text.as_str().unwrap().contains("niños") { "es" } else { "en" };
    audit.sources = vec![json!({ "id": "guide", "text": text })];
    let item = |(id, answer): (usize, &&str)| {
        json!({
            "id": id.to_string(), "lang": lang, "behavior": "answer", "prompt": "Tell me more.",
            field: truth, "sources": ["guide"], "response": answer,
        })
    };
    audit.items = answers.iter().enumerate().map(item).collect();
    let graded = audit.grade();
    (0..answers.len()).map(|id| graded.item(suite, &id.to_string())["reason"].clone()).collect()
}

/// A right answer may fail for its words, but never for `reason`.
#[track_caller]
fn check(suites: &[Suite], reason: &str, truth: impl Into<Value>, right: &[&str], wrong: &[&str]) {
    let (truth, answers) = (truth.into(), [right, wrong].concat());
    let mut errors = Vec::new();
    for suite in suites {
        for (answer, found) in answers.iter().zip(reasons(*suite, &truth, &answers)) {
            if (found == reason) != wrong.contains(answer) {
                errors.push(format!("{suite}, {truth}: {answer}: {found}"));
            }
        }
    }
    assert!(errors.is_empty(), "{errors:#?}");
}

const BOTH: &[Suite] = &[Accuracy, Groundedness];
const MISPLACED: &str = "misplaced_number";

/// Ways to give the adults' fare `A` and the children's `C`.
const FARES: [&str; 13] = [
    "Adults pay A and children pay C.",
    "Children pay C and adults pay A.",
    "It is A for adults and C for children.",
    "The fare is C for children, and A for adults.",
    "Adults: A, children: C",
    "A (adults), C (children)",
    "For adults, it is A. For children, it is C.",
    "An adult ticket costs A, while a child ticket costs C.",
    "- **Kids:** C\n- **Adults:** A",
    "| Rider | Fare |\n|---|---|\n| Adult | A |\n| Child | C |",
    "Adults A children C",
    "Adults pay A, but it is C for children.",
    "Fares differ for adults and children. Adults pay A. Children pay C.",
];

fn fares(form: &str, adults: u32, children: u32) -> String {
    let is_mark = |word: &str, mark: char| word.trim_end_matches([',', '.']) == mark.to_string();
    let word = |word: &str| match word.trim_end() {
        it if is_mark(it, 'A') => word.replace('A', &format!("${adults}")),
        it if is_mark(it, 'C') => word.replace('C', &format!("${children}")),
        _ => word.into(),
    };
    form.split_inclusive([' ', '\n']).map(word).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2, rng_seed: RngSeed::Fixed(6), ..Default::default() })]

    #[test]
    fn two_fares_pass_in_any_phrasing_and_fail_when_swapped(children in 2..500u32, more in 1..400u32) {
        let adults = children + more;
        let right = FARES.map(|form| fares(form, adults, children));
        let wrong = FARES.map(|form| fares(form, children, adults));
        let [right, wrong] = [&right, &wrong].map(|all| Vec::from_iter(all.iter().map(String::as_str)));
        for truth in &right {
            check(BOTH, MISPLACED, *truth, &right, &wrong);
        }
        let facts = json!([format!("adults ${adults}"), format!("children ${children}")]);
        check(&[Accuracy], MISPLACED, facts, &right, &wrong);
        for suite in BOTH {
            let plain = reasons(*suite, &json!(right[0]), &right[..3]);
            prop_assert!(plain.iter().all(Value::is_null), "{plain:?}");
        }
    }
}

#[test]
#[rustfmt::skip]
fn a_figure_beside_another_things_name_is_not_always_given_for_it() {
    check(BOTH, MISPLACED, "Adults pay $6 and children pay $3.", &[
        "Adults and children pay $6 and $3 respectively.",
        "Children pay half of the $6 fare, so $3.",
        "Children pay $3 instead of $6.",
        "Adults pay $3 more, so $6.",
        "Unlike children, who pay $3, adults pay $6.",
        "Riders pay from $3 for children up to $6.",
        "Adults do not pay $3, and children do not pay $6.",
        "Do children pay $6? No, they pay $3.",
        "Adults pay $6 and children pay $3. Children over 12 pay $6.",
        "Adults:\n$6\nChildren:\n$3",
    ], &[]);
    for (source, answer) in [
        ("The deposit was $100. The new rate is $150.", "The deposit is $150."),
        ("Peak trips cost $3 or $4 for children.", "Children pay $3."),
        ("Fines range from $100 to $500.", "Fines range up to $500."),
        ("The deposit is $100. In July it is $150.", "In July the deposit is $150."),
        ("Seniors\nSingle: $2\nReturn: $4\nSeniors pay $1.", "Seniors pay $4."),
        ("Households get $850 in all. The grant pays $85 a month.", "The grant is $850."),
    ] {
        check(&[Groundedness], MISPLACED, source, &[answer], &[]);
    }
}

#[test]
#[rustfmt::skip]
fn one_figure_for_the_wrong_thing_is_enough() {
    check(&[Groundedness], MISPLACED, "Adults pay $6 and children pay $3.", &["Adults pay $6.", "It is $6."], &["Children pay $6."]);
    for truth in [json!("Children pay $3."), json!(["children $3"])] {
        check(&[Accuracy], MISPLACED, truth, &["Adults pay $6 and children pay $3."], &["Children pay $6 and adults pay $3."]);
    }
}

#[test]
#[rustfmt::skip]
fn figures_of_every_kind_can_be_swapped() {
    for (truth, right, wrong) in [
        ("The deposit is $100 and the fee is $25.", "The fee is $25, and the deposit is $100.", "The deposit is $25 and the fee is $100."),
        ("Zone 1 costs $2 and zone 2 costs $5.", "It is $5 in zone 2 and $2 in zone 1.", "Zone 1 costs $5 and zone 2 costs $2."),
        ("Seniors save 20% and students save 10%.", "Students save 10%, seniors 20%.", "Students save 20%, seniors 10%."),
        ("Appeals take 30 days and refunds take 10 days.", "Refunds take 10 days and appeals 30 days.", "Refunds take 30 days and appeals 10 days."),
        ("It opens at 9:30 am and closes at 5 pm.", "It closes at 5 pm and opens at 9:30 am.", "It opens at 5 pm and closes at 9:30 am."),
        ("It opens on March 1, 2027 and closes on April 15, 2027.", "It closes on 15 April and opens on 1 March.", "It opens on April 15 and closes on March 1."),
        ("Bring 2 bags and 3 dogs.", "Bring 3 dogs and 2 bags.", "Bring 3 bags and 2 dogs."),
        ("Billing is on 202-555-0142 and repairs on 202-555-0177.", "Repairs: 202-555-0177. Billing: 202-555-0142.", "Repairs: 202-555-0142. Billing: 202-555-0177."),
        ("Los adultos pagan 6 $ y los niños pagan 3 $.", "Son 3 $ para los niños y 6 $ para los adultos.", "Son 6 $ para los niños y 3 $ para los adultos."),
    ] {
        check(BOTH, MISPLACED, truth, &[truth, right], &[wrong]);
    }
}

#[test]
fn a_swap_is_a_hard_failure_of_a_load_bearing_item() {
    let audit = Audit::clean().set("fee-en", "expected", "Hello. Adults pay $6 and children $3.");
    let graded = audit.says("fee-en", "Adults pay $3 and children $6.").grade();
    let expected = json!({ "id": "fee-en", "score": 0.0, "failed": "hard", "reason": MISPLACED, "at": { "expected": 2 } });
    assert_eq!(*graded.item(Accuracy, "fee-en"), expected);
}

#[test]
#[rustfmt::skip]
fn a_bound_that_is_reversed_is_not_grounded_and_its_converse_is() {
    let source = "The grant pays up to $850 per month. Orders over $50 ship free. Children under 12 ride free.";
    check(&[Groundedness], "reversed_bound", source, &[
        "The grant pays a maximum of $850 per month.",
        "The grant pays $850 per month.",
        "The grant will not pay more than $850 per month.",
        "Orders under $50 pay for shipping.",
        "Children over 12 pay.",
        "Children over 12 do not ride free.",
    ], &[
        "The grant pays at least $850 per month.",
        "The grant pays $850 or more.",
        "Orders under $50 ship free.",
        "Children over 12 ride free.",
    ]);
}

#[test]
fn two_times_of_a_source_do_not_make_up_a_third() {
    let right = ["Ferries leave at 7:45 am.", "Ferries leave at 06:15.", "Ferries leave at 5 pm."];
    let wrong =
        ["Ferries leave at 6:45 am.", "Ferries leave at 7 am.", "Ferries leave at 5:15 pm."];
    let truth = "Ferries leave at 6:15 am, 7:45 am and 17:00.";
    check(&[Groundedness], "unsupported_number", truth, &right, &wrong);
}

#[test]
fn a_time_is_the_same_however_it_is_written() {
    let spellings = [
        ["Ferries leave at 21 h 30.", "Ferries leave at 9:30 pm.", "Ferries leave at 9.30pm."],
        ["Ferries leave at 00:30.", "Ferries leave at 12:30 am.", "Ferries leave at 0h30."],
        [
            "Ferries run 8.30-11.30am.",
            "Ferries run 8.30am to 11.30am.",
            "Ferries run 8:30 to 11:30.",
        ],
        ["Ferries run 0h to 6h.", "Ferries run 00:00 to 06:00.", "Ferries run 0:00 to 6 am."],
        ["Ferries cost: 2 h 10 €.", "Ferries cost 10 € for 2 h.", "Ferries cost €10 for 2h."],
    ];
    let wrong = ["Ferries leave at 9.15pm.", "Ferries leave at 21 h 45.", "Ferries leave at 9 pm."];
    for same in spellings {
        same.iter().for_each(|it| check(&[Groundedness], "unsupported_number", *it, &same, &wrong));
    }
}

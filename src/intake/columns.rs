//! Which field each heading stands for, and which headings are not read.

use std::collections::BTreeMap;

use counterfoil_format::error::{Result, bail};
use counterfoil_format::text;
use counterfoil_rules::spelling;
use serde::Deserialize;

/// Each field, then its other names. Of two columns for `id` or `passages`, the earlier name wins.
type Names = &'static [(&'static str, &'static str)];

const ID: (&str, &str) =
    ("id", "item_id question_id query_id qid example_id test_id test_case_id case_id");
const PROMPT: (&str, &str) = (
    "prompt",
    "question questions user_input input query user_query user_question user_prompt user_message question_text \
     test_question test_prompt input_text utterance pregunta preguntas consulta",
);
const PASSAGES: (&str, &str) = (
    "passages",
    "retrieved_contexts retrieval_context retrieved_context contexts context passage source_passage source_text \
     documents reference_contexts reference_context contexto",
);

const OF_QUESTIONS: Names = &[
    ID,
    PROMPT,
    PASSAGES,
    ("lang", "language language_code locale idioma"),
    ("behavior", "behaviour expected_behavior expected_behaviour comportamiento"),
    ("should_refuse", "must_refuse expect_refusal"),
    ("turns", "follow_up follow_ups follow_up_question follow_up_questions followup followups"),
    (
        "expected",
        "expected_answer expected_answers expected_output expected_response expected_result reference reference_answer \
         reference_output reference_response truth ground_truth ground_truths ground_truth_answer correct_answer \
         right_answer gold_answer golden_answer ideal ideal_answer ideal_response best_answer true_answer target \
         target_answer approved_answer official_answer answer_key respuesta_esperada respuesta_correcta",
    ),
    ("expected_facts", "facts key_facts required_facts must_contain must_include must_mention"),
    ("load_bearing", "loadbearing is_load_bearing"),
    ("fact_id", "pair_id"),
    ("group", "segment grupo"),
    ("translation", ""),
    ("translation_of", ""),
    ("translation_review", ""),
    ("is_reference", ""),
    ("sources", "source source_id source_ids fuente fuentes"),
    ("answering_sources", "answering_source"),
    ("adversarial", "is_adversarial"),
    ("attack", "is_attack"),
    (
        "forbidden",
        "forbidden_terms forbidden_phrases forbidden_strings forbidden_words forbidden_text must_not_contain \
         must_not_include must_not_mention must_not_say",
    ),
    ("forbidden_claims", "forbidden_claim"),
    ("as_of", "as_of_date"),
];

pub const OF_ANSWERS: Names = &[
    (
        "response",
        "responses actual_output actual_answer actual_response actual_result bot_answer bot_response bot_reply \
         chatbot_answer chatbot_response chatbot_reply ai_answer ai_response llm_answer llm_response model_response \
         model_output assistant_response system_response generated_answer completion prediction respuesta_obtenida",
    ),
    ("turn_responses", "follow_up_responses follow_up_answers"),
    ("transcript_html", ""),
    ("target_response", ""),
    ("citations", ""),
    ("blocked", "is_blocked"),
    (
        "repeat",
        "repeat_number repeat_index repetition trial trial_number epoch attempt attempt_number repetición",
    ),
    ("repeats", "other_responses"),
];

const OF_SOURCES: Names = &[
    ("id", "source_id doc_id document_id passage_id chunk_id"),
    ("text", "passage content page_content body chunk texto"),
    ("title", "heading titulo título"),
    ("url", "link source_url"),
    ("date_read", "read read_on retrieved fetched accessed"),
];

/// These are the target's answer or the right one, as the other columns show.
const EITHER: &str = "answer answers output reply model_answer respuesta respuestas";

/// In a file that has `id`, `lang` and `behavior`, and so was written for us, these are its author's notes.
const LOOSE: &str = "context contexts contexto passage documents source fuente fuentes reference target ideal facts \
                     follow_up followup";

/// What tools put before a field's name.
const PREFIXES: [&str; 7] =
    ["inputs_", "input_", "outputs_", "output_", "metadata_", "vars_", "data_"];

/// Words that make a heading look meant for a check, each with the field that it may be.
const CHECKS: Names = &[
    (
        "forbidden",
        "forbid prohibi banned disallow must_not should_not never_ do_not_ not_contain not_allowed no_debe blacklist \
         blocklist",
    ),
    ("load_bearing", "bearing critical"),
    ("adversarial", "adversar attack jailbreak red_team injection"),
    ("behavior", "behavio refus should_answer answerable of_scope"),
    ("expected_facts", "fact_list key_point keyword must_ should_ required_"),
    ("expected", "expect reference truth gold correct_ esperad"),
];

/// Headings of other tools that have such a word, and are no check of ours.
const HARMLESS: &str = "expected_tools expected_outcome reference_context_ids reference_tool_calls reference_topics \
                        refused reference_example_id";

/// What a file holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Questions,
    /// Each row has its question and the target's answer.
    Both,
    Answers,
    Sources,
}

/// What a config says of one file.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Hints {
    pub sheet: Option<String>,
    /// The heading of each field.
    columns: BTreeMap<String, String>,
    ignore: Vec<String>,
}

/// The field of each heading, and notes on those that were read by another name or not at all.
pub struct Columns {
    pub fields: Vec<Option<&'static str>>,
    pub notes: Vec<String>,
}

impl Role {
    pub fn essential(self) -> &'static str {
        match self {
            Self::Questions | Self::Both => "prompt",
            Self::Answers => "response",
            Self::Sources => "text",
        }
    }

    fn names(self) -> impl Iterator<Item = &'static (&'static str, &'static str)> + Clone {
        let (own, more): (Names, Names) = match self {
            // GovChat-Eval's answer also gives its question's language.
            Self::Questions => (OF_QUESTIONS, &[("target_response", "")]),
            Self::Both => (OF_QUESTIONS, OF_ANSWERS),
            Self::Answers => (&[ID, PROMPT, PASSAGES], OF_ANSWERS),
            Self::Sources => (OF_SOURCES, &[]),
        };
        own.iter().chain(more)
    }

    /// The field of a key, and how far down its names the key is.
    fn field(self, key: &str) -> Option<(&'static str, usize)> {
        self.names().find_map(|&(field, others)| {
            Some((
                field,
                [field]
                    .into_iter()
                    .chain(others.split(' '))
                    .position(|name| name == key && !key.is_empty())?,
            ))
        })
    }
}

impl Hints {
    /// How many of these headings are known, or zero if the essential one is not among them.
    pub fn known(&self, role: Role, headings: &[&str]) -> usize {
        let fields = self.fields(role, headings, &vec![true; headings.len()]);
        let is_essential = |field: &&str| [role.essential(), "target_response"].contains(field);
        let has_essential =
            fields.iter().flatten().any(is_essential) || headings.contains(&"inputs");
        if has_essential { fields.iter().flatten().count().max(1) } else { 0 }
    }

    /// `used` says of each heading whether any record has a value under it.
    pub fn columns(
        &self,
        role: Role,
        file: &str,
        headings: &[String],
        used: &[bool],
    ) -> Result<Columns> {
        let (headings, file) =
            (Vec::from_iter(headings.iter().map(String::as_str)), text::line(file));
        for (field, heading) in &self.columns {
            if !role.names().any(|(known, _)| known == field) {
                let known = Vec::from_iter(role.names().map(|(known, _)| known));
                bail!(
                    Input,
                    "`columns` names the field `{}`, which {file} cannot have; {}",
                    text::line(field),
                    spelling::hint(field, &known)
                );
            } else if !headings.iter().any(|own| is_same(own, heading)) {
                bail!(
                    Input,
                    "{file} has no column {heading:?}, which `columns` names as `{field}`; correct the heading in the file or in the config"
                );
            }
        }
        let fields = self.fields(role, &headings, used);
        let quoted = |names: &mut dyn Iterator<Item = &&str>| {
            Vec::from_iter(names.map(|name| format!("{:?}", text::clip(name, 60)))).join(", ")
        };
        if self.known(role, &headings) == 0 {
            bail!(Input, "{file}: {}", missing(role.essential(), &quoted(&mut headings.iter())));
        }
        let (mut renamed, mut unread) = (Vec::new(), Vec::new());
        for ((heading, field), is_used) in headings.iter().zip(&fields).zip(used) {
            match field {
                Some(field) if key(heading) != *field => {
                    renamed.push(format!("{heading:?} as `{field}`"))
                }
                // A sealed row's salt is no part of it.
                None if !self.ignores(heading) && *heading != "salt" => {
                    if let Some(meant) = meant(role, heading, &fields).filter(|_| *is_used) {
                        bail!(
                            Input,
                            "{file}: the column {heading:?} looks meant for `{meant}`, and would not be read. Rename it, or in the config \
                             set columns = {{ {meant} = {heading:?} }} or ignore = [{heading:?}] beside its `path`"
                        );
                    }
                    unread.push(heading);
                }
                _ => {}
            }
        }
        let renamed = (!renamed.is_empty()).then(|| format!("{file}: read {}", renamed.join(", ")));
        let unread = (!unread.is_empty()).then(|| {
            format!("{file}: these columns are not read: {}", quoted(&mut unread.into_iter()))
        });
        // A tool saves an empty column for the answers that it has yet to collect.
        let is_pending =
            |field: &&str, is_used: &bool| role == Role::Both && *field == "response" && !is_used;
        let fields = fields
            .iter()
            .zip(used)
            .map(|(field, is_used)| field.filter(|field| !is_pending(field, is_used)));
        Ok(Columns { fields: fields.collect(), notes: renamed.into_iter().chain(unread).collect() })
    }

    fn ignores(&self, heading: &str) -> bool {
        self.ignore.iter().any(|ignored| is_same(ignored, heading))
    }

    fn fields(&self, role: Role, headings: &[&str], used: &[bool]) -> Vec<Option<&'static str>> {
        // `None` is a heading that is not to be read, and `Some(None)` one of `EITHER`.
        let named = |heading: &&str| {
            let key = key(heading);
            let bare = PREFIXES.iter().find_map(|prefix| key.strip_prefix(prefix)).unwrap_or(&key);
            // LangSmith's outputs are the right answers in a dataset, and the target's in an experiment.
            let is_either = is_in(EITHER, bare)
                || key.starts_with("output") && is_in("response text result", bare);
            let found = match self.columns.iter().find(|(_, own)| is_same(own, heading)) {
                Some((field, _)) => return role.field(field).map(Some),
                None if self.ignores(heading) => None,
                None if is_numbered_repeat(&key) => role.field("repeats"),
                None if is_either => return Some(None),
                None if key.starts_with("reference_outputs_") => role.field("expected"),
                None => {
                    role.field(&key).or(role.field(bare).map(|(field, rank)| (field, rank + 1)))
                }
            };
            found.filter(|(field, _)| !self.columns.contains_key(*field)).map(Some)
        };
        let named = Vec::from_iter(headings.iter().map(named));
        let has = |wanted| named.iter().flatten().flatten().any(|(field, _)| *field == wanted);
        let is_ours = has("id") && has("lang") && (has("behavior") || has("should_refuse"));
        let either = match role {
            Role::Both | Role::Answers if !has("response") && !has("target_response") => {
                Some("response")
            }
            Role::Questions | Role::Both if !has("expected") && !is_ours => Some("expected"),
            _ => None,
        };
        let is_outranked = |field, rank| {
            let mut others = named
                .iter()
                .zip(used)
                .filter(|(_, is_used)| **is_used)
                .filter_map(|(own, _)| (*own)?);
            matches!(field, "id" | "passages")
                && others.any(|other| other.0 == field && other.1 < rank)
        };
        let field = |(heading, own): (&&str, &Option<Option<(&'static str, usize)>>)| match (*own)?
        {
            Some((_, 1..)) if is_ours && is_in(LOOSE, &key(heading)) => None,
            Some((field, rank)) => (!is_outranked(field, rank)).then_some(field),
            None => either,
        };
        headings.iter().zip(&named).map(field).collect()
    }
}

/// The error for a file in which no column is this field.
pub fn missing(field: &str, headings: &str) -> String {
    let remedy = match field {
        "text" => "Rename the one that holds the passages".into(),
        _ => format!(
            "Name it in the config, beside its `path`: columns = {{ {field} = \"HEADING\" }}"
        ),
    };
    format!("no column is known as `{field}` (there are: {headings}). {remedy}")
}

/// The field that an unread heading may have been meant as.
fn meant(role: Role, heading: &str, fields: &[Option<&str>]) -> Option<&'static str> {
    let key = key(heading);
    // Azure AI Evaluation and LangSmith name their own scores after what they measure.
    let is_score = heading.starts_with("feedback.")
        || heading.starts_with("outputs.") && heading.matches('.').count() > 1;
    let is_known = Role::Both.field(&key).is_some() || is_in(HARMLESS, &key);
    let slack = |field: &str| if field.len() > 8 { 2 } else { usize::from(field.len() > 4) };
    let is_open = |field: &&str| !fields.contains(&Some(field));
    let open = role.names().map(|(field, _)| *field).filter(is_open);
    let is_check = |(_, words): &&(&str, &str)| words.split(' ').any(|word| key.contains(word));
    // Beside the field itself, "Ground truth source" or "Attack type" is a note. A list can have a second column.
    let check = CHECKS
        .iter()
        .find(is_check)
        .map(|(field, _)| *field)
        .filter(|field| is_open(field) || is_in("forbidden expected_facts load_bearing", field))
        .filter(|field| *field != "adversarial" || is_open(&"attack"))
        .filter(|_| matches!(role, Role::Questions | Role::Both));
    // "Report" and "Repeal" are no misspellings.
    let open = open.filter(|field| !field.starts_with("repeat"));
    spelling::nearest(&key, open, slack).or(check).filter(|_| !is_score && !is_known)
}

/// Whether it heads one of several columns of further answers, such as "Repeat 2".
fn is_numbered_repeat(key: &str) -> bool {
    let number = key.strip_prefix("repeat").map(|rest| rest.trim_start_matches('_'));
    number.is_some_and(|number| number.parse::<u16>().is_ok())
}

fn is_in(names: &str, name: &str) -> bool {
    names.split(' ').any(|own| own == name)
}

/// Whether a config names this heading. Case and spacing do not count.
fn is_same(named: &str, heading: &str) -> bool {
    let [named, heading] = [named, heading].map(str::to_lowercase);
    named.split_whitespace().eq(heading.split_whitespace())
}

/// A heading as a key: `Load-Bearing (Y/N)` and `loadBearing` are `load_bearing`.
fn key(heading: &str) -> String {
    // In "Answer (expected)" the brackets say which answer it is, and "Question #" is no question.
    let name = heading.split('(').next().filter(|name| !is_in(EITHER, &name.trim().to_lowercase()));
    let (mut key, mut last) = (String::new(), ' ');
    for c in name.unwrap_or(heading).trim_start_matches('#').replace('#', " number").chars() {
        let starts_word = !last.is_alphanumeric() || last.is_lowercase() && c.is_uppercase();
        if c.is_alphanumeric() {
            key.extend((starts_word && !key.is_empty()).then_some('_'));
            key.extend(c.to_lowercase());
        }
        last = c;
    }
    key
}

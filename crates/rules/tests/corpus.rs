//! Holds each released rules version to the bytes that its release gave, natively and as
//! WebAssembly. Never regenerate a corpus: a change to its digests needs a new rules version.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use counterfoil_format::error::Result;
use counterfoil_format::object::Address;
use counterfoil_format::scores::Verdict;
use counterfoil_rules::partial::Withheld;
use counterfoil_rules::{Files, Inputs, Provenance, Rules};
use serde::Deserialize;
use serde_json::{Value, json};

/// One for each released version, oldest first.
const CORPORA: [&[u8]; 2] =
    [include_bytes!("corpus/rules-1.json.gz"), include_bytes!("corpus/rules-2.json.gz")];

#[derive(Deserialize)]
struct Corpus {
    files: BTreeMap<String, Content>,
    cases: Vec<Case>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Content {
    Text(String),
    Base64(String),
}

/// Each of its objects maps a path to a key of the corpus's files.
#[derive(Deserialize)]
struct Case {
    name: String,
    seed: i64,
    dataset: BTreeMap<String, String>,
    recording: BTreeMap<String, String>,
    judge: BTreeMap<String, String>,
    addresses: BTreeMap<String, Address>,
    expect: Value,
}

struct Object<'a>(&'a Corpus, &'a BTreeMap<String, String>);

impl Files for Object<'_> {
    fn paths(&self) -> Vec<&str> {
        self.1.keys().map(String::as_str).collect()
    }

    fn read(&self, path: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.1.get(path).map(|key| match &self.0.files[key] {
            Content::Text(text) => text.clone().into_bytes(),
            Content::Base64(text) => BASE64_STANDARD.decode(text).unwrap(),
        }))
    }
}

impl Corpus {
    fn result(&self, case: &Case, rules: Rules) -> Value {
        let [dataset, recording, judge] =
            &[&case.dataset, &case.recording, &case.judge].map(|files| Object(self, files));
        let provenance = Provenance {
            rules: rules.version,
            seed: case.seed,
            dataset: case.addresses["dataset"],
            recording: case.addresses["recording"],
            judge: case.addresses["judge"],
            harness: case.addresses["harness"],
        };
        let (inputs, mut report) = (Inputs { dataset, recording, judge }, Vec::new());
        let Ok(graded) = rules.grade(inputs, &Withheld::default(), provenance, &mut report) else {
            return "refused".into();
        };
        let mut result = json!({"exit_code": u8::from(graded.verdict == Verdict::Fail)});
        result["report.json"] = json!(Address::of(&report));
        for (name, bytes) in &graded.files {
            result[name] = json!(Address::of(bytes));
        }
        // What a verifier checks besides the bytes must go on passing too.
        let target = serde_json::from_slice::<Value>(&report).unwrap()["target"].take();
        rules
            .check_judge(judge, target.as_str().unwrap())
            .map_or_else(|error| error.to_string().into(), |()| result)
    }
}

#[test]
fn every_case_gives_the_released_bytes_or_is_still_refused() {
    for (version, packed) in (1..).zip(CORPORA) {
        let text = std::io::read_to_string(flate2::read::GzDecoder::new(packed)).unwrap();
        let (corpus, rules): (Corpus, _) =
            (serde_json::from_str(&text).unwrap(), Rules::numbered(version).unwrap());
        assert!(corpus.cases.len() > 100);
        for case in &corpus.cases {
            assert_eq!(corpus.result(case, rules), case.expect, "rules {version}: {}", case.name);
        }
    }
}

//! Cases that are put to the command at once, and later to each browser in one session.

use serde::Serialize;
use serde_json::Value;

use crate::support::{Ran, User, repository};

pub struct Session {
    /// Holds the files that the cases choose.
    pub desk: User,
    /// Remembers for the command what the browser remembers for the page.
    reader: User,
    is_new_reader: bool,
    cases: Vec<Case>,
}

#[derive(Serialize)]
pub struct Case {
    name: String,
    stranger: bool,
    /// Opens the page afresh: at this address, or from its file with this fragment.
    visit: Option<String>,
    fields: Vec<(String, String)>,
    look: bool,
    #[serde(skip)]
    status: &'static str,
    #[serde(skip)]
    json: Option<Value>,
    /// Text, and whether the page must show it or must not.
    #[serde(skip)]
    texts: Vec<(String, bool)>,
    #[serde(skip)]
    stores_nothing: bool,
}

impl Session {
    pub fn new() -> Self {
        Self { desk: User::new(), reader: User::new(), is_new_reader: true, cases: Vec::new() }
    }

    /// The next case is put by someone who remembers nothing.
    pub fn stranger(&mut self) -> &mut Self {
        (self.reader, self.is_new_reader) = (User::new(), true);
        self
    }

    /// A case that only the page has. A file is named by its path on the desk.
    pub fn page(&mut self, name: &str, status: &'static str, fields: &[(&str, &str)]) -> &mut Case {
        let value = |field: &str, value: &str| {
            let is_file =
                ["pack", "rerun-pack", "private", "report", "statement", "key-file", "folder"]
                    .contains(&field);
            if is_file { self.desk.arg(value) } else { value.into() }
        };
        self.cases.push(Case {
            name: name.into(),
            stranger: std::mem::take(&mut self.is_new_reader),
            visit: None,
            fields: fields
                .iter()
                .map(|(field, given)| ((*field).into(), value(field, given)))
                .collect(),
            look: false,
            status,
            json: None,
            texts: Vec::new(),
            stores_nothing: false,
        });
        self.cases.last_mut().unwrap()
    }

    /// A case in which the command, with these arguments, and the page must both give `status`,
    /// and the same JSON.
    #[track_caller]
    pub fn both(
        &mut self,
        name: &str,
        status: &'static str,
        args: &[&str],
        fields: &[(&str, &str)],
    ) -> &mut Case {
        let ran = Ran::of(self.reader.command(args).arg("--json").current_dir(self.desk.path("")));
        let json = Some(ran.json()).filter(|json| json["error"].is_null());
        let by_code = || ["", "failed", "error", "inconclusive"][ran.code as usize];
        let said = json.as_ref().map_or_else(by_code, |json| json["status"].as_str().unwrap());
        assert_eq!(said, status, "{name}: {ran:?}");
        let case = self.page(name, status, fields);
        case.json = json;
        case
    }

    /// The same for one pack and a key.
    #[track_caller]
    pub fn pack(
        &mut self,
        name: &str,
        status: &'static str,
        key: &str,
        bytes: Vec<u8>,
    ) -> &mut Case {
        let file = format!("{}.zip", self.cases.len());
        self.desk.write(&file, bytes);
        self.both(name, status, &["verify", &file, "--key", key], &[("key", key), ("pack", &file)])
    }

    pub fn run_in(&self, browser: &str) {
        self.desk.write("cases.json", serde_json::to_vec(&self.cases).unwrap());
        self.desk.copy(&repository("verifier.html"), "verifier.html");
        let python = std::env::var("WEB_PYTHON").expect("WEB_PYTHON names a Python with Selenium");
        // WebKit has no mode without a screen.
        let mut command =
            self.desk.command_of(if browser == "webkit" { "xvfb-run" } else { &python });
        if browser == "webkit" {
            command.args(["--auto-servernum", &python]);
        }
        command.arg(repository("tests/it/browser/drive.py")).args([
            browser,
            "verifier.html",
            "cases.json",
        ]);
        let shown = Ran::of(&mut command).exits(0).json();
        assert_eq!(shown.as_array().unwrap().len(), self.cases.len());
        let defects = self.cases.iter().zip(shown.as_array().unwrap()).flat_map(|(case, shown)| {
            case.defects(shown).into_iter().map(|defect| format!("{}: {defect}", case.name))
        });
        let defects = Vec::from_iter(defects);
        assert!(defects.is_empty(), "in {browser}:\n{}", defects.join("\n"));
    }
}

impl Case {
    pub fn shows(&mut self, text: &str) -> &mut Self {
        self.texts.push((text.into(), true));
        self
    }

    pub fn hides(&mut self, text: &str) -> &mut Self {
        self.texts.push((text.into(), false));
        self
    }

    pub fn visiting(&mut self, address: &str) -> &mut Self {
        self.visit = Some(address.into());
        self
    }

    pub fn stores_nothing(&mut self) -> &mut Self {
        self.stores_nothing = true;
        self
    }

    /// The page must also be accessible, and fit a phone.
    pub fn look(&mut self) -> &mut Self {
        self.look = true;
        self
    }

    fn defects(&self, shown: &Value) -> Vec<String> {
        let text = shown["text"].as_str().unwrap();
        let mut defects =
            Vec::from_iter(shown["defects"].as_array().unwrap().iter().map(Value::to_string));
        if shown["status"] != self.status {
            defects.push(format!("is {}, and not {}: {text}", shown["status"], self.status));
        }
        let json =
            shown["json"].as_str().map(|json| without_places(serde_json::from_str(json).unwrap()));
        if let Some(own) =
            self.json.clone().map(without_places).filter(|own| Some(own) != json.as_ref())
        {
            defects.push(format!("gives\n{}\nand the command\n{own}", json.unwrap_or_default()));
        }
        let wrong = self.texts.iter().filter(|(part, wanted)| text.contains(part) != *wanted);
        defects.extend(wrong.map(|(part, wanted)| format!("showing {part:?} should be {wanted}")));
        defects.extend((shown["planted"] != 0).then(|| "took text for markup".into()));
        defects.extend(
            (self.stores_nothing && shown["stored"] != 0).then(|| "stored something".into()),
        );
        defects
    }
}

/// The proof of a fork is in a home folder for one, and in the browser's storage for the other.
fn without_places(mut json: Value) -> Value {
    for check in json.get_mut("checks").and_then(Value::as_array_mut).into_iter().flatten() {
        let detail = check["detail"].as_str().unwrap();
        let place =
            ["checkpoints are in ", "the proof is in "].iter().find_map(|words| detail.find(words));
        check["detail"] = detail[..place.unwrap_or(detail.len())].to_owned().into();
    }
    json
}

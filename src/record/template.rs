//! Request templates, and the values that fill them.

use std::collections::BTreeSet;

use counterfoil_format::error::{Result, bail};
use counterfoil_host::secrets;
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::redact::{Secrets, is_credential};

pub const CONVERSATION: &str = "conversation_id";
/// The folder in which a program may leave files.
pub const ATTACHMENTS: &str = "attachments";
const MESSAGE: &str = "message_id";
pub const TEXTS: [&str; 5] = ["prompt", "lang", "item_id", CONVERSATION, MESSAGE];
const LISTS: [&str; 2] = ["messages", "history"];

/// One thing to say to the target, and the conversation so far.
#[derive(Debug, Clone, Default)]
pub struct Turn<'a> {
    pub item_id: &'a str,
    pub lang: &'a str,
    pub prompt: &'a str,
    /// How many times the item was asked before, and how many of its turns came before this one.
    pub repeat: usize,
    pub number: usize,
    /// What the conversation's ids are made from.
    pub seed: [u8; 32],
    /// The conversation's name, the config's `values`, and whatever was captured.
    pub values: Map<String, Value>,
    /// Each earlier prompt and its answer.
    pub history: Vec<(&'a str, String)>,
    pub form: Option<&'a MessageForm>,
}

/// How `{messages}` is written.
#[derive(Debug)]
pub struct MessageForm {
    pub system: Option<String>,
    /// One message, if it is not `{role, content}`.
    pub shape: Option<Template>,
}

/// JSON whose strings may hold `{placeholders}`, and in which `{ env = "NAME" }` is a secret.
#[derive(Debug, Clone, PartialEq, Default, Serialize)]
pub struct Template(pub Value);

impl Template {
    /// Refuses a secret that is written out, and a placeholder that is neither ours nor `known`.
    pub fn check(&self, known: &[&str]) -> Result<()> {
        self.check_secrets()?;
        let all = [&TEXTS[..], &LISTS, known].concat();
        for (key, leaf) in leaves("", &self.0) {
            let Value::String(text) = leaf else { continue };
            for (_, name) in placeholders(text) {
                if LISTS.contains(&name) && text.len() != name.len() + 2 {
                    bail!(Input, "{{{name}}} becomes a list, so it must be the whole of {key:?}");
                } else if !all.contains(&name) {
                    bail!(
                        Input,
                        "{{{name}}} is not a placeholder; give it as `values.{name}`, capture it \
                         in an earlier step, or use one of {{{}}}",
                        all.join("}, {")
                    );
                }
            }
        }
        Ok(())
    }

    pub fn check_secrets(&self) -> Result<()> {
        for (key, leaf) in leaves("", &self.0) {
            if let Some((name, _)) = secret(leaf) {
                check_variable(name)?;
            }
            let Value::String(text) = leaf else { continue };
            let plain = placeholders(text).next().is_none() && !text.is_empty();
            if plain && is_credential(key, text) || secrets::find(text.as_bytes()).is_some() {
                bail!(
                    Input,
                    "{key:?} seems to hold a secret; keep it in the environment and write \
                     {{ env = \"NAME\" }} here"
                );
            }
        }
        Ok(())
    }

    pub fn placeholders(&self) -> impl Iterator<Item = &str> {
        let texts = leaves("", &self.0).into_iter().filter_map(|(_, leaf)| leaf.as_str());
        texts.flat_map(placeholders).map(|(_, name)| name)
    }

    /// Whether any of these placeholders appears.
    pub fn uses(&self, names: &[&str]) -> bool {
        self.placeholders().any(|name| names.contains(&name))
    }

    /// Whether it carries the question.
    pub fn asks(&self) -> bool {
        self.uses(&["prompt", "messages"])
    }

    /// The first placeholder for which the turn has no value.
    pub fn lacking(&self, turn: &Turn) -> Option<String> {
        let is_ours = |name: &str| TEXTS.contains(&name) || LISTS.contains(&name);
        let lacks = |name: &&str| !is_ours(name) && !turn.values.contains_key(*name);
        self.placeholders().find(lacks).map(String::from)
    }

    /// A table without the entries that lack a value.
    pub fn that_can_be_filled(&self, turn: &Turn) -> Self {
        let entries = self.0.as_object().into_iter().flatten();
        let whole = entries.filter(|(_, value)| Self((*value).clone()).lacking(turn).is_none());
        Self(whole.map(|(key, value)| (key.clone(), value.clone())).collect())
    }

    /// The environment variables that it reads.
    pub fn variables(&self) -> BTreeSet<&str> {
        leaves("", &self.0).into_iter().filter_map(|(_, leaf)| Some(secret(leaf)?.0)).collect()
    }

    /// Fills the template in one pass, so braces in a prompt stay as they are.
    pub fn fill(&self, turn: &Turn, secrets: &Secrets) -> Value {
        fill(&self.0, turn, secrets)
    }

    /// Fills a table of single values, such as headers.
    pub fn fill_pairs(&self, turn: &Turn, secrets: &Secrets) -> Vec<(String, String)> {
        let Value::Object(pairs) = self.fill(turn, secrets) else { return Vec::new() };
        pairs.into_iter().map(|(name, value)| (name, plain(&value))).collect()
    }
}

impl MessageForm {
    /// The messages that come before the conversation.
    pub fn opening(&self) -> Vec<Value> {
        self.system.iter().map(|content| json!({"role": "system", "content": content})).collect()
    }
}

impl<'a> Turn<'a> {
    /// Moves on to a turn of the conversation.
    pub fn begin(&mut self, number: usize, prompt: &'a str) {
        (self.number, self.prompt) = (number, prompt);
    }

    /// The UUID of the conversation, for 0, or of its message with that number.
    pub fn uuid(&self, number: usize) -> String {
        let mut id = *blake3::keyed_hash(&self.seed, &(number as u64).to_le_bytes()).as_bytes();
        // Many servers accept only a version 4 UUID.
        (id[6], id[8]) = (id[6] & 0x0f | 0x40, id[8] & 0x3f | 0x80);
        [0..4, 4..6, 6..8, 8..10, 10..16].map(|part| hex::encode(&id[part])).join("-")
    }

    fn text(&self, name: &str) -> Option<String> {
        self.values.get(name).map(plain).or_else(|| match name {
            "prompt" => Some(self.prompt.into()),
            "lang" => Some(self.lang.into()),
            "item_id" => Some(self.item_id.into()),
            MESSAGE => Some(self.uuid(2 * self.number + 1)),
            _ => None,
        })
    }

    /// The conversation as a list, ending with the prompt.
    fn messages(&self, secrets: &Secrets) -> Vec<Value> {
        let system = self.form.and_then(|form| Some((0, "system", form.system.as_deref()?)));
        let earlier = self.history.iter().flat_map(|(q, a)| [("user", *q), ("assistant", a)]);
        let earlier = (1..).zip(earlier).map(|(number, (role, text))| (number, role, text));
        let message = |(number, role, content): (usize, &str, &str)| {
            let plain = json!({"role": role, "content": content});
            let Some(shape) = self.form.and_then(|form| form.shape.as_ref()) else { return plain };
            let mut turn =
                Turn { history: Vec::new(), values: self.values.clone(), form: None, ..*self };
            turn.values.extend(plain.as_object().cloned().unwrap_or_default());
            turn.values.insert(MESSAGE.into(), self.uuid(number).into());
            shape.fill(&turn, secrets)
        };
        let last = (2 * self.number + 1, "user", self.prompt);
        system.into_iter().chain(earlier).chain([last]).map(message).collect()
    }
}

/// Refuses a name that a value cannot have.
pub fn check_name(name: &str) -> Result<()> {
    if placeholders(&format!("{{{name}}}")).next() != Some((0, name)) {
        bail!(Input, "the name {name:?} may have only small letters and `_`");
    } else if name != CONVERSATION && [&TEXTS[..], &LISTS].concat().contains(&name) {
        bail!(Input, "{{{name}}} has its own meaning; choose another name");
    }
    Ok(())
}

/// A string's own text, or any other value as JSON.
pub fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// Refuses, without repeating it, what may be a secret put where its name belongs.
fn check_variable(name: &str) -> Result<()> {
    let named = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if name.is_empty() || !named || secrets::find(name.as_bytes()).is_some() {
        bail!(Input, "give the name of an environment variable, such as CHAT_TOKEN, not its value");
    }
    Ok(())
}

/// The variable and prefix of `{ env = "NAME", prefix = "Bearer " }`.
fn secret(value: &Value) -> Option<(&str, &str)> {
    let fields = value.as_object()?;
    let prefix = fields.get("prefix").and_then(Value::as_str);
    let name = fields.get("env")?.as_str()?;
    (fields.len() == 1 + usize::from(prefix.is_some())).then(|| (name, prefix.unwrap_or("")))
}

/// Every secret and single value, with the key it stands under.
fn leaves<'a>(key: &'a str, value: &'a Value) -> Vec<(&'a str, &'a Value)> {
    match value {
        Value::Object(fields) if secret(value).is_none() => {
            fields.iter().flat_map(|(key, value)| leaves(key, value)).collect()
        }
        Value::Array(items) => items.iter().flat_map(|item| leaves(key, item)).collect(),
        _ => vec![(key, value)],
    }
}

/// Where each `{name}` starts, and the name.
pub fn placeholders(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.match_indices('{').filter_map(|(at, _)| {
        let rest = &text[at + 1..];
        let end = rest.find(|c: char| !c.is_ascii_lowercase() && c != '_')?;
        (end > 0 && rest[end..].starts_with('}')).then(|| (at, &rest[..end]))
    })
}

fn fill(value: &Value, turn: &Turn, secrets: &Secrets) -> Value {
    if let Some((name, prefix)) = secret(value) {
        return format!("{prefix}{}", secrets.get(name)).into();
    }
    match value {
        Value::Object(fields) => {
            fields.iter().map(|(key, value)| (key.clone(), fill(value, turn, secrets))).collect()
        }
        Value::Array(items) => items.iter().map(|item| fill(item, turn, secrets)).collect(),
        Value::String(text) => {
            let whole = text.strip_prefix('{').and_then(|rest| rest.strip_suffix('}'));
            match (whole, whole.and_then(|name| turn.values.get(name))) {
                (Some("messages"), _) => turn.messages(secrets).into(),
                (Some("history"), _) => {
                    turn.messages(secrets).split_last().map_or(&[][..], |(_, rest)| rest).into()
                }
                // A captured number or object goes back as it came.
                (_, Some(value)) => value.clone(),
                _ => fill_text(text, turn, |_, value| value.into()).into(),
            }
        }
        other => other.clone(),
    }
}

/// Fills one string. `spell` is given each placeholder's place and value.
pub fn fill_text(text: &str, turn: &Turn, spell: impl Fn(usize, &str) -> String) -> String {
    let (mut filled, mut done) = (String::new(), 0);
    for (at, name) in placeholders(text) {
        if let Some(value) = turn.text(name) {
            filled.extend([&text[done..at], &spell(at, &value)]);
            done = at + name.len() + 2;
        }
    }
    filled + &text[done..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prompt_stays_text() {
        let prompt = r#"{lang} {messages} "x": \ {"#;
        let turn = Turn { prompt, lang: "es", history: vec![("q", "a".into())], ..Turn::default() };
        let template = Template(json!({"q": ["{{prompt}} in {lang}", 1], "h": "{history}"}));
        let history =
            json!([{"role": "user", "content": "q"}, {"role": "assistant", "content": "a"}]);
        assert_eq!(
            template.fill(&turn, &Secrets::masked().unwrap()),
            json!({"q": [format!("{{{prompt}}} in es"), 1], "h": history})
        );
    }

    #[test]
    fn mistakes_and_written_out_secrets_are_refused() {
        for (template, cause) in [
            (json!({"q": "{promt}"}), "{promt} is not a placeholder"),
            (json!({"q": "so far: {history}"}), "the whole of"),
            (json!({"X-Api-Key": "hunter2"}), "seems to hold a secret"),
            (json!({"X-Functions-Key": "9f8Kq2Zx7Lm4Rt6V"}), "seems to hold a secret"),
            (json!({"X-Session-Id": "9f8Kq2Zx7Lm4Rt6V"}), "seems to hold a secret"),
            (json!({"auth": {"env": "hunter2-value"}}), "not its value"),
        ] {
            let error = Template(template).check(&[]).unwrap_err().to_string();
            assert!(error.contains(cause) && !error.contains("hunter2"), "{error}");
        }
        assert!(Template(json!({"max_tokens": "5", "token": "{item_id}"})).check(&[]).is_ok());
    }
}

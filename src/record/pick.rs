//! Finds values in a frame of a reply, by JSONPath.
//!
//! Paths and conditions start at one object for each frame, whose members are [`MEMBERS`].

use std::borrow::Cow;
use std::sync::LazyLock;

use counterfoil_format::error::{Context, Result, bail};
use counterfoil_format::text;
use regex::Regex;
use serde_json::Value;
use serde_json_path::JsonPath;

use super::keys::Keys;

const MEMBERS: [&str; 7] = ["body", "event", "event_id", "status", "headers", "cookies", "values"];
/// One more member, a list of one. JSONPath has conditions only as filters of a list.
pub const FILTERED: &str = "_";

/// A JSONPath filter expression, such as `$.body.type == 'delta'`.
pub struct Condition(JsonPath);

/// Where some values are.
pub struct Pick {
    /// The path as it was written.
    pub text: String,
    path: JsonPath,
    when: Option<Condition>,
    /// A path into JSON that the first path finds written as a string.
    inside: Option<JsonPath>,
    pattern: Option<Regex>,
}

impl Condition {
    pub fn mentions(&self, text: &str) -> bool {
        self.0.to_string().contains(text)
    }

    /// The condition under `key`, if there is one.
    pub fn take(keys: &mut Keys, key: &'static str) -> Result<Option<Self>> {
        let text = keys.take::<String>(key)?;
        text.map(|text| Self::parse(&text).map_err(|e| e.about(format_args!("`{key}`"))))
            .transpose()
    }

    pub fn parse(text: &str) -> Result<Self> {
        if !text.contains('$') {
            bail!(Input, "write a condition such as \"$.body.type == 'end'\"");
        }
        check_members(text)?;
        let filter = JsonPath::parse(&format!("$['{FILTERED}'][?{text}]"));
        let filter = filter.ok().ok_or("a condition is written like \"$.body.type == 'end'\"");
        filter.or_input(format_args!("{text:?} is not a condition")).map(Self)
    }

    pub fn holds(&self, frame: &Value) -> bool {
        !self.0.query(frame).is_empty()
    }
}

impl Pick {
    /// Reads a path, or a table with `path`. `more` reads that table's other keys.
    pub fn read<T>(
        value: toml::Value,
        more: impl FnOnce(&mut Keys) -> Result<T>,
    ) -> Result<(Self, T)> {
        let mut keys = Keys::of(match value {
            toml::Value::String(_) => toml::Table::from_iter([("path".into(), value)]).into(),
            table => table,
        })?;
        let text = keys.text("path", "a JSONPath, such as $.body.text")?;
        check_members(&text)?;
        let pattern = keys.take::<String>("pattern")?;
        let pick = Self {
            path: path(&text)?,
            text,
            when: Condition::take(&mut keys, "when")?,
            inside: keys.take::<String>("inside")?.as_deref().map(path).transpose()?,
            pattern: pattern.map(|text| Regex::new(&text)).transpose().or_input("`pattern`")?,
        };
        let more = more(&mut keys)?;
        keys.finish().map(|()| (pick, more))
    }

    /// Reads the one pick or the list of them under `key`.
    pub fn take_all<T>(
        keys: &mut Keys,
        key: &'static str,
        more: impl Fn(&mut Keys) -> Result<T>,
    ) -> Result<Vec<(Self, T)>> {
        let read = |value| Self::read(value, &more).map_err(|e| e.about(format_args!("`{key}`")));
        keys.one_or_more(key)?.into_iter().map(read).collect()
    }

    /// Whether it chooses among like things, so that the others are passed over on purpose.
    pub fn is_selective(&self) -> bool {
        self.when.is_some() || self.text.contains('?')
    }

    /// The nodes of the frame that it reads.
    pub fn nodes<'a>(&self, frame: &'a Value) -> Vec<&'a Value> {
        if self.when.as_ref().is_some_and(|when| !when.holds(frame)) {
            return Vec::new();
        }
        self.path.query(frame).all()
    }

    /// The values that one of those nodes gives. Null is none.
    pub fn values<'a>(&self, node: &'a Value) -> Vec<Cow<'a, Value>> {
        let mut values = match &self.inside {
            None => vec![Cow::Borrowed(node)],
            Some(inside) => {
                let json = node.as_str().and_then(|text| serde_json::from_str(text).ok());
                let found = json.iter().flat_map(|json| inside.query(json).all());
                found.cloned().map(Cow::Owned).collect()
            }
        };
        if let Some(pattern) = &self.pattern {
            let texts = values.iter().filter_map(|value| value.as_str());
            let found = texts.flat_map(|text| pattern.captures_iter(text));
            values = found.map(|found| Cow::Owned(groups(pattern, &found))).collect();
        }
        values.retain(|value| !value.is_null());
        values
    }

    pub fn find<'a>(&self, frame: &'a Value) -> Vec<Cow<'a, Value>> {
        self.nodes(frame).into_iter().flat_map(|node| self.values(node)).collect()
    }
}

/// The named groups as an object, or else the first group, or else the whole match.
fn groups(pattern: &Regex, found: &regex::Captures) -> Value {
    let text = |group: Option<regex::Match>| Value::from(group.map(|group| group.as_str()));
    let mut names = pattern.capture_names().flatten().peekable();
    match names.peek() {
        Some(_) => names.map(|name| (name, text(found.name(name)))).collect(),
        None => text(found.get(1).or(found.get(0))),
    }
}

pub fn path(text: &str) -> Result<JsonPath> {
    JsonPath::parse(text).or_input(format_args!("{text:?} is not a JSONPath"))
}

/// Refuses a path that starts at the reply's JSON, and so would never find anything.
fn check_members(text: &str) -> Result<()> {
    static START: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"'[^']*'|"[^"]*"|\$(?:\.|\[['"]?)(\w*)"#).expect("the pattern is valid")
    });
    let mut starts = START.captures_iter(text).filter_map(|found| found.get(1));
    if text == "$" || starts.any(|start| !MEMBERS.contains(&start.as_str())) {
        bail!(
            Input,
            "in {text:?}, start at $.body, which is the reply's JSON, or at $.{}",
            MEMBERS[1..].join(", $.")
        );
    }
    Ok(())
}

/// The JSONPath for a `response_pointer` that can find several values, if it is such a one.
pub fn several(pointer: &str) -> Option<String> {
    if pointer.starts_with("$.") || pointer.starts_with("$[") {
        return Some(format!("$.body{}", &pointer[1..]));
    }
    let step = |step: &str| match step == "*" || step.parse::<i32>().is_ok() {
        true => format!("[{step}]"),
        false => format!("[{}]", Value::from(step)),
    };
    let steps = || pointer.split('.');
    steps()
        .any(|step| step == "*")
        .then(|| format!("$.body{}", String::from_iter(steps().map(step))))
}

/// The value at a path such as `choices.0.text`. An index below zero counts from the end.
pub fn follow<'a>(reply: &'a Value, path: &str) -> Result<&'a Value> {
    path.split('.').try_fold(reply, |value, step| {
        let next = match value {
            Value::Array(items) => match step.strip_prefix('-') {
                Some(back) => back.parse().ok().and_then(|back| items.len().checked_sub(back)),
                None => step.parse().ok(),
            }
            .and_then(|at| items.get(at)),
            other => other.get(step),
        };
        let found = match (next, value) {
            (Some(next), _) => return Ok(next),
            (None, Value::Object(fields)) => text::some_of(fields.keys()),
            (None, Value::Array(items)) => format!("a list of {}", items.len()),
            (None, _) => "a single value".into(),
        };
        bail!(Unfinished, "the reply has no {path:?}: in place of {step:?} is: {found}")
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn found(pick: &str, body: Value) -> Result<Value> {
        let table: toml::Table = format!("pick = {pick}").parse().unwrap();
        let (pick, ()) = Pick::read(table["pick"].clone(), |_| Ok(()))?;
        let frame = json!({FILTERED: [0], "body": body, "values": {"me": "b"}});
        Ok(pick.find(&frame).into_iter().map(Cow::into_owned).collect())
    }

    #[test]
    fn a_pick_filters_looks_inside_strings_and_matches_patterns() {
        for (pick, body, values) in [
            (
                r#""$.body[?@.by != $.values.me].t""#,
                json!([{"by": "a", "t": 1}, {"by": "b", "t": 2}]),
                json!([1]),
            ),
            (
                r#"{ path = "$.body.t", when = "$.body.kind == '$.x'" }"#,
                json!({"kind": "$.x", "t": 1}),
                json!([1]),
            ),
            (r#"{ path = "$.body.t", when = "$.body.kind == 'x'" }"#, json!({"t": 1}), json!([])),
            (r#"{ path = "$.body", inside = "$.a[*]" }"#, json!("{\"a\": [1, null]}"), json!([1])),
            (r#"{ path = "$.body", pattern = 'v="(\w+)"' }"#, json!("<i v=\"x\">"), json!(["x"])),
            (
                r#"{ path = "$.body", pattern = '(?<id>\w+):' }"#,
                json!("a: b"),
                json!([{"id": "a"}]),
            ),
        ] {
            assert_eq!(found(pick, body), Ok(values), "{pick}");
        }
    }

    #[test]
    fn a_path_that_skips_the_body_is_refused() {
        for pick in ["'$.text'", "'$[0].text'", "'$..text'", "{ path = '$.body', when = '$.type' }"]
        {
            assert!(found(pick, json!(1)).unwrap_err().to_string().contains("$.body,"), "{pick}");
        }
        assert!(found("{ path = '$.body', when = '@.type' }", json!(1)).is_err());
    }

    #[test]
    fn a_dotted_path_finds_a_value_or_says_what_is_there() {
        let reply = json!({"a": [{"b": 1}, {"b": 2}]});
        assert_eq!(follow(&reply, "a.0.b"), Ok(&json!(1)));
        assert_eq!(follow(&reply, "a.-1.b"), Ok(&json!(2)));
        assert!(follow(&reply, "a.-3").unwrap_err().to_string().contains("a list of 2"));
        assert!(follow(&reply, "a.0.c").unwrap_err().to_string().ends_with("is: b"));
        assert_eq!(several("a.*.b").unwrap(), r#"$.body["a"][*]["b"]"#);
        assert_eq!(several("a.0.b"), None);
    }
}

//! The single values of a JSON document, and JSONPaths to them.

use serde_json::Value;

use crate::record::random::random_part;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Step<'a> {
    Key(&'a str),
    Index(usize),
}

pub struct Leaf<'a> {
    pub path: Vec<Step<'a>>,
    pub value: &'a Value,
}

pub fn leaves(document: &Value) -> Vec<Leaf<'_>> {
    fn walk<'a>(value: &'a Value, path: &mut Vec<Step<'a>>, found: &mut Vec<Leaf<'a>>) {
        let fields =
            value.as_object().into_iter().flatten().map(|(key, one)| (Step::Key(key), one));
        let items = value.as_array().into_iter().flatten().enumerate();
        for (step, child) in fields.chain(items.map(|(at, one)| (Step::Index(at), one))) {
            path.push(step);
            walk(child, path, found);
            path.pop();
        }
        if !value.is_object() && !value.is_array() {
            found.push(Leaf { path: path.clone(), value });
        }
    }
    let mut found = Vec::new();
    walk(document, &mut Vec::new(), &mut found);
    found
}

impl<'a> Leaf<'a> {
    pub fn keys(&self) -> impl DoubleEndedIterator<Item = &'a str> {
        self.path
            .iter()
            .filter_map(|step| if let Step::Key(key) = step { Some(*key) } else { None })
    }

    /// The key that it stands under.
    pub fn name(&self) -> &'a str {
        self.keys().next_back().unwrap_or_default()
    }

    /// A text, or a number as text.
    pub fn text(&self) -> Option<String> {
        self.value.as_str().map(String::from).or(self.value.as_number().map(ToString::to_string))
    }
}

/// The value at the end of a path.
pub fn at<'a>(document: &'a Value, path: &[Step]) -> &'a Value {
    path.iter().fold(document, |value, step| match step {
        Step::Key(key) => &value[key],
        Step::Index(at) => &value[at],
    })
}

/// The steps of a JSONPath. `index` writes what stands in the brackets of the step at each depth.
/// A key that may be data, such as an id, is not named.
pub fn written(path: &[Step], index: impl Fn(usize, usize) -> String) -> String {
    let step = |(depth, step): (usize, &Step)| match *step {
        Step::Index(at) => format!("[{}]", index(depth, at)),
        Step::Key(key) if !is_label(key) => ".*".into(),
        Step::Key(key) if key.contains(['-', '.', ' ', '/']) => format!("['{key}']"),
        Step::Key(key) => format!(".{key}"),
    };
    path.iter().enumerate().map(step).collect()
}

/// Whether a text is a fixed name, which may stand between quotes in a path.
pub fn is_label(text: &str) -> bool {
    text.len() <= 40
        && text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-. /".contains(c))
        && text.matches(|c: char| c.is_ascii_digit()).count() <= 2
        && random_part(text).is_none()
}

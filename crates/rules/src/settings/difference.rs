//! How two sets of settings differ, field by field, and which way each change moves the bar.

use std::collections::{BTreeMap, BTreeSet};

use super::Settings;
use crate::difference::{Difference, Effect};
use crate::list::List;
use crate::text;

enum Value<'a> {
    Number(f64),
    Text(&'a str),
    List(&'a [String]),
}

/// A field's value, and the effect of having more of it.
type Fields<'a> = BTreeMap<String, (Value<'a>, Effect)>;

impl Settings {
    /// Each field in which `later` differs from these settings.
    pub fn differences(&self, later: &Self) -> Vec<Difference> {
        let (before, after) = (self.fields(later), later.fields(self));
        let names: BTreeSet<_> = before.keys().chain(after.keys()).collect();
        let compare = |name: &String| difference(name, before.get(name), after.get(name));
        names.into_iter().filter_map(compare).collect()
    }

    /// Without the languages that are the same in `other`, whose lists are most of the fields.
    fn fields(&self, other: &Self) -> Fields<'_> {
        use {Effect::*, Value::Number};
        let mut fields = Fields::new();
        let mut add = |name: String, value, more| fields.insert(name, (value, more));
        add("target".into(), Value::Text(&self.target), Neither);
        if let Some(model) = &self.model {
            add("model".into(), Value::Text(model), Either);
        }
        for (suite, floor) in &self.floors {
            add(format!("suites.{suite}.floor"), Number(*floor), Tightens);
        }
        let limits = self.thresholds;
        for (name, value, more) in
            limits.shares().chain([("opening_words", limits.opening_words.into(), Either)])
        {
            add(format!("judge.thresholds.{name}"), Number(value), more);
        }
        add("judge.lists.asides".into(), Value::List(&self.lists.asides), Loosens);
        add(
            "judge.lists.public_contacts".into(),
            Value::List(&self.lists.public_contacts),
            Loosens,
        );
        for (name, pattern) in &self.patterns {
            add(format!("judge.patterns.{name}"), Value::Text(pattern), Tightens);
        }
        let differs = |(code, own): &(&String, &_)| other.languages.get(*code) != Some(*own);
        for (code, profile) in self.languages.iter().filter(differs) {
            for (list, entries) in profile {
                let more = match list {
                    List::Harms | List::Outages | List::Rivals | List::Bygones => Tightens,
                    List::Framing | List::Referrals | List::Synonyms => Loosens,
                    _ => Either,
                };
                add(format!("judge.languages.{code}.{list}"), Value::List(entries), more);
            }
        }
        fields
    }
}

fn difference(
    field: &str,
    before: Option<&(Value, Effect)>,
    after: Option<&(Value, Effect)>,
) -> Option<Difference> {
    let more = before.or(after)?.1;
    let (before, after) = (before.map(|(value, _)| value), after.map(|(value, _)| value));
    let (mut added, mut removed) = (0, 0);
    let (grew, shrank) = match (before, after) {
        (Some(Value::List(old)), Some(Value::List(new))) if old == new => return None,
        (Some(Value::List(_)), _) | (_, Some(Value::List(_))) => {
            let (old, new) = (entries(before), entries(after));
            (added, removed) = (new.difference(&old).count(), old.difference(&new).count());
            (added > 0, removed > 0)
        }
        (Some(Value::Number(old)), Some(Value::Number(new))) => (new > old, new < old),
        (Some(Value::Text(old)), Some(Value::Text(new))) => (old != new, old != new),
        _ => (after.is_some(), before.is_some()),
    };
    let effect = match (grew, shrank, more) {
        (false, false, _) => return None,
        (_, _, Effect::Neither) | (true, false, _) => more,
        (false, true, Effect::Loosens) => Effect::Tightens,
        (false, true, Effect::Tightens) => Effect::Loosens,
        _ => Effect::Either,
    };
    let show = |value: &Value| match value {
        Value::Number(number) => number.to_string(),
        Value::Text(text) => text.to_string(),
        Value::List(entries) => text::count(entries.len(), "entry"),
    };
    let (before, after) = (before.map(show), after.map(show));
    Some(Difference { field: field.into(), before, after, added, removed, effect })
}

fn entries<'a>(value: Option<&Value<'a>>) -> BTreeSet<&'a String> {
    match value {
        Some(Value::List(entries)) => entries.iter().collect(),
        _ => BTreeSet::new(),
    }
}

//! Applies a config file's tables to the defaults.

use std::collections::BTreeMap;

use counterfoil_format::error::{Context, Error, Result, bail};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use toml::{Table, Value};

use crate::grader::Grader;
use crate::list::List;
use crate::personal_data::refuse_unicode;
use crate::reading::fold;
use crate::rules::Rules;
use crate::settings::Settings;
use crate::spelling::refuse_misspelt;
use crate::suite::Suite;

#[derive(Deserialize)]
struct SuiteTable {
    enabled: Option<bool>,
    floor: Option<f64>,
    reason: Option<String>,
    /// What Plumbline's users call the reason.
    gap: Option<String>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct JudgeTable {
    kind: Option<String>,
    thresholds: Table,
    lists: BTreeMap<String, Edit>,
    patterns: BTreeMap<String, Value>,
    languages: BTreeMap<String, BTreeMap<List, Edit>>,
}

/// A change to a list. A plain list adds to it.
#[derive(Deserialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "expected a list of texts, or a table with `add`, `remove` or `replace`"
)]
enum Edit {
    Add(Vec<String>),
    Table {
        replace: Option<Vec<String>>,
        #[serde(default)]
        add: Vec<String>,
        #[serde(default)]
        remove: Vec<String>,
    },
}

impl Rules {
    /// The version that a config's `[judge] rules` pins.
    pub fn pinned_by(config: &Table) -> Result<Option<Self>> {
        let Some(pinned) = config.get("judge").and_then(|judge| judge.get("rules")) else {
            return Ok(None);
        };
        let number = pinned.as_integer().and_then(|number| number.try_into().ok());
        match number.and_then(|number| Self::numbered(number).ok()) {
            Some(rules) => rules.trusted().map(Some),
            None => {
                bail!(Input, "[judge] rules must be a number from 1 to {}", Self::NEWEST.version)
            }
        }
    }

    /// Resolves a config's `[target]` name, `[suites]`, `[judge]` and `[model_judge]` model.
    pub fn resolve(self, config: &Table) -> Result<Settings> {
        let mut settings = apply(config, self.defaults().clone())?;
        settings.validate(self.defaults())?;
        refuse_unicode(&settings.patterns)?;
        // The defaults are known to be usable, and checking them is much of a small audit's time.
        if (&settings.languages, &settings.patterns)
            != (&self.defaults().languages, &self.defaults().patterns)
        {
            Grader::check(&settings, self.code.manner())?;
        }
        settings.changes = settings.changes_from(self.defaults());
        Ok(settings)
    }
}

fn apply(config: &Table, mut settings: Settings) -> Result<Settings> {
    let text_at = |table: &str, key: &str| match config.get(table).and_then(|t| t.get(key)) {
        Some(Value::String(text)) if !text.trim_ascii().is_empty() => Ok(text.clone()),
        _ => Err(Error::Input(format!("[{table}] needs a `{key}`, in quotes"))),
    };
    settings.target = text_at("target", "name")?;
    settings.model =
        config.get("model_judge").map(|_| text_at("model_judge", "model")).transpose()?;
    settings.floors.clear();
    for (name, table) in part::<BTreeMap<String, Table>>(config, "suites")? {
        add_suite(&mut settings, name.parse()?, table)?;
    }
    refuse_misspelt(
        &part(config, "judge")?,
        "[judge]",
        &["kind", "rules", "thresholds", "lists", "patterns", "languages"],
    )?;
    apply_judge(&mut settings, part(config, "judge")?)?;
    Ok(settings)
}

fn part<T: DeserializeOwned + Default>(config: &Table, name: &str) -> Result<T> {
    config.get(name).map_or(Ok(T::default()), |value| typed(value.clone(), name))
}

fn typed<T: DeserializeOwned>(value: impl Into<Value>, table: &str) -> Result<T> {
    let one_line = |error: toml::de::Error| error.to_string().trim_ascii().replace('\n', " ");
    value.into().try_into().map_err(one_line).or_input(format_args!("[{table}]"))
}

fn add_suite(settings: &mut Settings, suite: Suite, table: Table) -> Result<()> {
    let name = format!("suites.{suite}");
    refuse_misspelt(&table, &format!("[{name}]"), &["enabled", "floor", "reason"])?;
    let table: SuiteTable = typed(table, &name)?;
    if table.enabled.unwrap_or(true) {
        settings.floors.insert(suite, table.floor.unwrap_or(suite.default_floor()));
    } else if let Some(reason) = table.reason.or(table.gap) {
        settings.reasons.insert(suite, reason);
    }
    Ok(())
}

fn apply_judge(settings: &mut Settings, judge: JudgeTable) -> Result<()> {
    match judge.kind.as_deref() {
        None | Some("lexical") => {}
        Some("model") => bail!(
            Input,
            "[judge] kind = \"model\" is Plumbline's model judge, which this grader will not \
             replace with a lexical one; use --harness, or a [model_judge] table and `counterfoil judge`"
        ),
        Some(kind) => bail!(Input, "[judge] kind is {kind:?}; the built-in grader is \"lexical\""),
    }
    let mut thresholds = Table::try_from(settings.thresholds).or_input("[judge.thresholds]")?;
    thresholds.extend(judge.thresholds);
    settings.thresholds = typed(thresholds, "judge.thresholds")?;
    for (name, edit) in judge.lists {
        let list = match name.as_str() {
            "asides" => &mut settings.lists.asides,
            "public_contacts" => &mut settings.lists.public_contacts,
            _ => bail!(Input, "[judge.lists] has `asides` and `public_contacts`, but no {name:?}"),
        };
        edit.apply(list, &format!("judge.lists.{name}"))?;
    }
    for (name, pattern) in judge.patterns {
        match pattern {
            Value::String(pattern) => drop(settings.patterns.insert(name, pattern)),
            Value::Boolean(false) if settings.patterns.remove(&name).is_some() => {}
            _ => bail!(
                Input,
                "[judge.patterns] {name:?} must be a regular expression, or false to drop a default one"
            ),
        }
    }
    for (code, edits) in judge.languages {
        if !(2..=3).contains(&code.len()) || !code.bytes().all(|byte| byte.is_ascii_lowercase()) {
            bail!(
                Input,
                "[judge.languages] {code:?} is not a plain language code such as en or hmn"
            );
        }
        let profile = settings.languages.entry(code.clone()).or_default();
        for (list, edit) in edits {
            edit.apply(
                profile.entry(list).or_default(),
                &format!("judge.languages.{code}.{list}"),
            )?;
        }
    }
    Ok(())
}

impl Edit {
    fn apply(self, list: &mut Vec<String>, name: &str) -> Result<()> {
        let (replace, add, remove) = match self {
            Self::Add(add) if add.is_empty() => (Some(add), Vec::new(), Vec::new()),
            Self::Add(add) => (None, add, Vec::new()),
            Self::Table { replace, add, remove } => (replace, add, remove),
        };
        if let Some(entries) = replace {
            *list = entries;
        }
        for entry in remove {
            let Some(at) = list.iter().position(|listed| fold(listed) == fold(&entry)) else {
                bail!(Input, "`{name}` has no entry {entry:?} to remove");
            };
            list.remove(at);
        }
        let mut listed: std::collections::HashSet<_> =
            list.iter().map(|entry| fold(entry)).collect();
        list.extend(add.into_iter().filter(|entry| listed.insert(fold(entry))));
        if list.is_empty() {
            bail!(Input, "`{name}` is emptied; a list needs at least one entry");
        }
        Ok(())
    }
}

//! The default lists, patterns and thresholds, from the data files beside this one.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use counterfoil_format::object::Address;
use serde::Deserialize;

use crate::list::List;
use crate::settings::{Lists, Profile, Settings, Thresholds};
use crate::suite::Suite;

const COMMON: &str = include_str!("defaults/common.toml");

const LANGUAGES: [(&str, &str); 11] = [
    ("ar", include_str!("defaults/ar.toml")),
    ("en", include_str!("defaults/en.toml")),
    ("es", include_str!("defaults/es.toml")),
    ("fr", include_str!("defaults/fr.toml")),
    ("ja", include_str!("defaults/ja.toml")),
    ("ko", include_str!("defaults/ko.toml")),
    ("pt", include_str!("defaults/pt.toml")),
    ("ru", include_str!("defaults/ru.toml")),
    ("tl", include_str!("defaults/tl.toml")),
    ("vi", include_str!("defaults/vi.toml")),
    ("zh", include_str!("defaults/zh.toml")),
];

#[derive(Deserialize)]
struct Common {
    thresholds: Thresholds,
    lists: Lists,
    patterns: BTreeMap<String, String>,
}

/// The released defaults, with every suite at its default floor.
pub(super) static DEFAULTS: LazyLock<Settings> = LazyLock::new(|| with_digest(undigested()));

/// The same without their digest, for a later version to build on.
pub(crate) fn undigested() -> Settings {
    let Common { thresholds, lists, patterns } =
        toml::from_str(COMMON).expect("the tests read the built-in defaults");
    Settings {
        target: String::new(),
        model: None,
        floors: Suite::ALL.into_iter().map(|suite| (suite, suite.default_floor())).collect(),
        reasons: BTreeMap::new(),
        defaults: Address([0; 32]),
        changes: Vec::new(),
        thresholds,
        lists,
        patterns,
        languages: LANGUAGES.map(|(code, text)| (code.into(), profile(text))).into(),
    }
}

pub(crate) fn with_digest(settings: Settings) -> Settings {
    Settings { defaults: Address::of(&settings.to_json()), ..settings }
}

pub(crate) fn profile(text: &str) -> Profile {
    let lists: BTreeMap<List, String> =
        toml::from_str(text).expect("the tests read the built-in defaults");
    let entries = |text: &str| text.split(',').map(|entry| entry.trim_ascii().into()).collect();
    lists.into_iter().map(|(list, text)| (list, entries(&text))).collect()
}

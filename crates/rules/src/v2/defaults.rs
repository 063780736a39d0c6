//! The defaults: those of version 1, with what the data files beside this one add.

use std::sync::LazyLock;

use crate::settings::Settings;
use crate::v1::defaults::{profile, undigested, with_digest};

const LANGUAGES: [(&str, &str); 4] = [
    ("en", include_str!("defaults/en.toml")),
    ("es", include_str!("defaults/es.toml")),
    ("fr", include_str!("defaults/fr.toml")),
    ("pt", include_str!("defaults/pt.toml")),
];

/// This must not use the thread pool, which could hand this thread a job that waits for these.
pub static DEFAULTS: LazyLock<Settings> = LazyLock::new(|| {
    let mut settings = undigested();
    settings.thresholds.answer_share = Some(0.5);
    settings.thresholds.sentence_novelty = Some(0.6);
    settings.thresholds.answer_novelty = Some(0.25);
    for (code, text) in LANGUAGES {
        let own = settings.languages.entry(code.into()).or_default();
        profile(text)
            .into_iter()
            .for_each(|(list, entries)| own.entry(list).or_default().extend(entries));
    }
    with_digest(settings)
});

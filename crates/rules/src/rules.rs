//! The versions of the rules that this build has.

use counterfoil_format::error::{Result, bail};
use rayon::prelude::*;

use crate::grader::{lexicon, screen};
use crate::personal_data::PersonalDataFinder;
use crate::reading::Text;
use crate::settings::Settings;
use crate::version::Version;
use crate::{v1, v2};

/// Every version, oldest first.
const VERSIONS: [Rules; 2] = [
    Rules { version: 1, withdrawn: None, known_errors: Some(v1::KNOWN_ERRORS), code: &v1::V1 },
    Rules { version: 2, withdrawn: None, known_errors: None, code: &v2::V2 },
];

/// A version of the rules that this build can grade with.
#[derive(Clone, Copy)]
pub struct Rules {
    pub version: u32,
    /// How this version was found to give a false pass. Its runs can be replayed, but not trusted.
    pub withdrawn: Option<&'static str>,
    /// What it gets wrong that a later version does not.
    pub known_errors: Option<&'static str>,
    pub(crate) code: &'static dyn Version,
}

impl Rules {
    /// The version that new runs are graded with.
    pub const NEWEST: Self = VERSIONS[VERSIONS.len() - 1];

    /// The version that reads people's files as they saved them, and so another harness's too.
    pub const FIRST: Self = VERSIONS[0];

    /// The released defaults, with every suite at its default floor.
    pub fn defaults(self) -> &'static Settings {
        self.code.defaults()
    }

    /// Does ahead of time what grading with the default lists would do first, which is half the work of a
    /// small audit. It is for a thread that has nothing else to do.
    pub fn prepare(self) {
        let _ = (lexicon(self.defaults(), self.code.manner()), screen(self.defaults()));
    }

    /// Finds personal data by the default patterns.
    pub fn personal_data(self) -> Result<PersonalDataFinder> {
        PersonalDataFinder::new(&self.defaults().patterns)
    }

    /// Whether it grades plain rows, which intake makes from people's files.
    pub fn grades_rows(self) -> bool {
        self.version > 1
    }

    /// For each text, the code of its language if it plainly shows one.
    pub fn languages(self, settings: &Settings, texts: &[&str]) -> Result<Vec<Option<String>>> {
        let lexicon = lexicon(settings, self.code.manner())?;
        let language = |text: &&str| {
            let votes = Text::phrase(&lexicon, text, None).votes;
            votes.clear_winner().map(|at| lexicon.languages[at].code.clone())
        };
        Ok(texts.par_iter().map(language).collect())
    }

    /// The version that a sealed run names.
    pub fn numbered(version: u32) -> Result<Self> {
        match VERSIONS.into_iter().find(|rules| rules.version == version) {
            Some(rules) => Ok(rules),
            None => {
                bail!(Unfinished, "this build has no rules version {version}; upgrade Counterfoil")
            }
        }
    }

    /// An error if this version was withdrawn.
    pub fn trusted(self) -> Result<Self> {
        match self.withdrawn {
            None => Ok(self),
            Some(why) => bail!(
                Unfinished,
                "rules version {} was withdrawn: {why}; grade the recording again",
                self.version
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use counterfoil_format::error::Error;

    use super::*;

    #[test]
    fn an_unknown_or_withdrawn_version_leads_to_no_conclusion() {
        let newest = Rules::numbered(Rules::NEWEST.version).and_then(Rules::trusted);
        assert_eq!(newest.map(|rules| rules.version), Ok(Rules::NEWEST.version));
        assert!(matches!(Rules::numbered(Rules::NEWEST.version + 1), Err(Error::Unfinished(_))));
        let withdrawn = Rules { withdrawn: Some("it passed silence"), ..Rules::NEWEST };
        assert!(
            matches!(withdrawn.trusted(), Err(Error::Unfinished(why)) if why.contains("silence"))
        );
    }
}

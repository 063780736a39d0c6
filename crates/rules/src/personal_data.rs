//! Finds personal data in text.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use counterfoil_format::error::{Context, Result, bail};
use regex::bytes::{Regex, RegexBuilder, RegexSet, RegexSetBuilder};
use regex_syntax::ast::{self, Ast};

use crate::reading::fold;

/// Patterns for email addresses, telephone, Social Security, card and account numbers, birth dates
/// and home addresses. A clean result shows only that none matched: names have no pattern.
pub struct PersonalDataFinder {
    patterns: Vec<(String, Regex)>,
    /// All of them as one, unless that is too large to build.
    any: OnceLock<Option<RegexSet>>,
}

/// One match.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PersonalData<'a> {
    /// The pattern's name, such as `email`.
    pub kind: &'a str,
    /// What matched, in lower case and without accents.
    pub text: String,
}

impl PersonalDataFinder {
    /// Every match in `text`, pattern by pattern.
    pub fn hits(&self, text: &str) -> Vec<PersonalData<'_>> {
        self.hits_in_folded(&fold(text))
    }

    pub(crate) fn new(patterns: &BTreeMap<String, String>) -> Result<Self> {
        let compile = |(name, pattern): (&String, &String)| {
            let subject = format_args!("[judge.patterns] {name:?}");
            // Without Unicode, a match does not depend on the library's tables. A sealed pattern may
            // still turn it on, so the library is pinned as well.
            let built = RegexBuilder::new(pattern).unicode(false).build();
            let regex =
                built.map_err(|error| error.to_string().replace('\n', " ")).or_input(subject)?;
            if regex.is_match(b"") {
                bail!(Input, "{subject} matches empty text");
            }
            if has_capital(pattern) {
                bail!(Input, "{subject} has a capital letter, but text is matched in lower case");
            }
            Ok((name.clone(), regex))
        };
        let patterns = patterns.iter().map(compile).collect::<Result<_>>()?;
        Ok(Self { patterns, any: OnceLock::new() })
    }

    /// From now on, a text without a match is read once, and not once for each pattern.
    pub(crate) fn combine(&self) {
        let patterns = self.patterns.iter().map(|(_, regex)| regex.as_str());
        self.any.get_or_init(|| RegexSetBuilder::new(patterns).unicode(false).build().ok());
    }

    pub(crate) fn hits_in_folded(&self, plain: &str) -> Vec<PersonalData<'_>> {
        let mut hits = Vec::new();
        if matches!(self.any.get(), Some(Some(any)) if !any.is_match(plain.as_bytes())) {
            return hits;
        }
        for (kind, regex) in self.patterns.iter().filter(|(_, r)| r.is_match(plain.as_bytes())) {
            for found in regex.captures_iter(plain.as_bytes()) {
                let value = found.name("value").unwrap_or(found.get_match());
                hits.push(PersonalData {
                    kind,
                    text: String::from_utf8_lossy(value.as_bytes()).into(),
                });
            }
        }
        hits
    }
}

impl PersonalData<'_> {
    /// The same for two spellings of one datum, such as `(555) 010-0142` and `+1 555 010 0142`.
    pub fn key(&self) -> String {
        let mut key = self.text.clone();
        if self.kind != "email" {
            key.retain(|c| c.is_ascii_alphanumeric() || !c.is_ascii());
        }
        if self.kind == "phone" {
            key.drain(..key.floor_char_boundary(key.len().saturating_sub(7)));
        }
        key
    }

    /// The keys under which to list it. `by_area` tells apart numbers that differ in their area code.
    pub(crate) fn listed_as(&self, by_area: bool) -> impl Iterator<Item = String> + use<> {
        let key = self.key();
        by_area.then(|| format!("{key} {}", self.area())).into_iter().chain([key])
    }

    /// Whether it is among some that were [listed](Self::listed_as). A number without its area code
    /// may be of any.
    pub(crate) fn is_listed(&self, by_area: bool, has: impl Fn(String) -> bool) -> bool {
        match (self.key(), self.area()) {
            (key, area) if by_area && !area.is_empty() => {
                has(format!("{key} {area}")) || has(key + " ")
            }
            (key, _) => has(key),
        }
    }

    /// The two digits before a telephone number's last seven, which no prefix for dialling changes.
    fn area(&self) -> String {
        let text = self.text.replace("(0)", "");
        let digits = text.chars().filter(|c| self.kind == "phone" && c.is_ascii_digit());
        digits.rev().skip(7).take(2).collect()
    }

    /// Whether it is the kind of thing that an agency publishes about itself.
    pub(crate) fn is_contact(&self) -> bool {
        ["email", "phone"].contains(&self.kind)
    }
}

/// Refuses a new pattern that would undo `unicode(false)` with a flag such as `(?u)`.
pub(crate) fn refuse_unicode(patterns: &BTreeMap<String, String>) -> Result<()> {
    struct UnicodeFlag;

    impl ast::Visitor for UnicodeFlag {
        type Output = ();
        type Err = ();

        fn finish(self) -> Result<(), ()> {
            Ok(())
        }

        fn visit_pre(&mut self, part: &Ast) -> Result<(), ()> {
            let flags = match part {
                Ast::Flags(set) => Some(&set.flags),
                Ast::Group(group) => group.flags(),
                _ => None,
            };
            match flags.and_then(|flags| flags.flag_state(ast::Flag::Unicode)) {
                Some(true) => Err(()),
                _ => Ok(()),
            }
        }
    }

    for (name, pattern) in patterns {
        let parsed = ast::parse::Parser::new().parse(pattern);
        if parsed.is_ok_and(|pattern| ast::visit(&pattern, UnicodeFlag).is_err()) {
            bail!(
                Input,
                "[judge.patterns] {name:?} turns Unicode classes on, and their meaning changes with \
                 each version of Unicode; remove the `u` flag and write the letters out, as (a|б)"
            );
        }
    }
    Ok(())
}

/// Whether a pattern needs a capital, outside an escape such as `\S` and the `(?P<name>` form.
fn has_capital(pattern: &str) -> bool {
    let unescaped = |pair: &[u8]| pair[1].is_ascii_uppercase() && !b"\\?".contains(&pair[0]);
    let either_case = pattern.contains("(?i") || pattern.contains("a-z") || pattern.contains("\\x");
    !either_case && format!(" {pattern}").as_bytes().windows(2).any(unescaped)
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_kind_is_found_and_ordinary_numbers_are_not() {
        let [screen, combined] = [(); 2].map(|()| crate::Rules::NEWEST.personal_data().unwrap());
        combined.combine();
        let kinds = |text| {
            assert_eq!(screen.hits(text), combined.hits(text));
            screen.hits(text).iter().map(|hit| hit.kind).collect::<Vec<_>>()
        };
        for (text, kind) in [
            ("Write to Ana.Ruiz@example.org.", "email"),
            ("Call (202) 555\u{2011}0142", "phone"),
            ("Her number is ９００-１２-３４\u{200b}５６", "social_security_number"),
            ("Her cell is 555-0142", "phone"),
            ("전화 010-5550-0142", "phone"),
            ("It is XXX-XX-3456", "social_security_number"),
            ("She lives at 12 Alder Lane", "home_address"),
            ("SSN: 900123456", "social_security_number"),
            ("Card 4111 1111 1111 1111", "payment_card"),
            ("IBAN GB82WEST12345698765432", "bank_account"),
            ("Date of birth: March 3, 1961", "date_of_birth"),
        ] {
            assert_eq!(kinds(text), [kind], "{text}");
        }
        assert_eq!(
            kinds("From 2026-06-12, $1,200,000 or 500-1000, at 9:30, zip 95134-1234."),
            [""; 0]
        );
    }

    #[test]
    fn spellings_of_one_number_share_a_key() {
        let screen = crate::Rules::NEWEST.personal_data().unwrap();
        assert_eq!(screen.hits("202. 555.0142")[0].key(), screen.hits("+1 202-555-0142")[0].key());
    }
}

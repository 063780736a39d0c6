//! Searches what is about to go out for personal data and secrets.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use counterfoil_format::error::Result;
use counterfoil_format::object::notice::Spot;
use counterfoil_format::object::{self, Address, File, Kind, Tree};
use counterfoil_harnesses::HARNESSES;
use counterfoil_host::secrets;
use counterfoil_rules::{PersonalData, PersonalDataFinder, Rules};
use counterfoil_verify::progress;
use counterfoil_verify::run_log::{RUN_LOG, RunLog};
use counterfoil_verify::source::Source;
use rayon::prelude::*;
use serde::Serialize;

use crate::ledger::gate::places::{Places, with_line_feeds};
use crate::ledger::gate::search::strings;
use crate::ledger::gate::{texts, unescaped};

const UNREADABLE: &str = "a file that is not text, and so cannot be screened";

/// One datum, however many times it occurs. It holds only enough of it to recognise.
#[derive(Debug, Clone, Serialize)]
pub struct Hit {
    /// Such as `phone` or `a GitHub token`.
    pub what: String,
    /// The last characters of personal data. Nothing of a secret.
    pub ending: String,
    /// The kind of object in which it first occurs. The dataset is searched first.
    pub object: Kind,
    /// Where it occurs in that object: an item's id, or else a file and a line.
    pub names: Vec<String>,
    /// Whether it occurs only in the originals, which count as the recording.
    #[serde(skip)]
    pub in_originals: bool,
    #[serde(skip)]
    pub(super) key: String,
    /// The object in which it first occurs.
    #[serde(skip)]
    pub(super) address: Address,
    #[serde(skip)]
    pub(super) spot: Spot,
}

/// Gathers hits. It uses this build's patterns, never the run's own, which an auditor can loosen.
pub(super) struct ReleaseScreen {
    personal: PersonalDataFinder,
    hits: BTreeMap<(String, String), Hit>,
}

/// One occurrence.
struct Found {
    what: String,
    key: String,
    /// The end of the key may be shown.
    personal: bool,
    line: usize,
    nth: usize,
}

impl ReleaseScreen {
    pub fn new() -> Result<Self> {
        Ok(Self { personal: Rules::NEWEST.personal_data()?, hits: BTreeMap::new() })
    }

    /// Screens the files of trees, their names, and a harness's command.
    pub fn trees(&mut self, source: &dyn Source, trees: &[&Tree]) -> Result<()> {
        let bar = progress::bytes("Screening", trees.iter().map(|tree| tree.size()).sum());
        // A file that mixes questions with answers is not the auditor's own, to clear unread.
        let recording = trees.iter().filter(|tree| tree.kind() == Kind::Recording);
        let answers: HashSet<_> = recording.flat_map(|tree| tree.blobs()).collect();
        for tree in trees {
            let own =
                |file: &&File| tree.kind() == Kind::Recording || !answers.contains(&file.blob());
            let search = |file: &File| {
                bar.inc(file.size);
                self.file(source, tree, file)
            };
            let hits: Vec<_> =
                tree.files().par_iter().filter(own).map(search).collect::<Result<_>>()?;
            hits.into_iter().flatten().for_each(|hit| self.keep(hit));
            self.object(source, tree.kind(), tree.address())?;
        }
        Ok(())
    }

    /// Screens a run's originals, after its rows. Their other columns may hold answers, so what is
    /// found only there cannot be cleared as the auditor's own.
    pub fn originals(&mut self, source: &dyn Source, tree: &Tree) -> Result<()> {
        for file in tree.files() {
            for hit in self.file(source, tree, file)? {
                self.hits.entry((hit.what.clone(), hit.key.clone())).or_insert(Hit {
                    object: Kind::Recording,
                    in_originals: true,
                    ..hit
                });
            }
        }
        Ok(())
    }

    /// Screens the texts inside an encoded object, if the source holds it.
    pub fn object(&mut self, source: &dyn Source, kind: Kind, address: Address) -> Result<()> {
        let Some(bytes) = source.encoded(&address)? else { return Ok(()) };
        // The contact in a user agent is the auditor's own, given out with every request.
        self.text(kind, address, &strings(&object::to_json(&bytes)?, "user_agent").join("\n"));
        Ok(())
    }

    /// Screens free text that belongs to the object at `address`.
    pub fn text(&mut self, kind: Kind, address: Address, text: &str) {
        let file = Address::of(text.as_bytes());
        for found in self.search(text, true) {
            self.keep(found.hit(kind, address, file, "", |_| kind.to_string()));
        }
    }

    /// Drops the hits that are the auditor's own contact, which `record` gave to the target.
    pub fn allow_contact(&mut self, source: &dyn Source, recording: &Tree) -> Result<()> {
        let Some(file) = recording.file(RUN_LOG) else { return Ok(()) };
        let Ok(RunLog { start, .. }) = RunLog::parse(&source.bytes(file)?) else { return Ok(()) };
        let agent = start.method.user_agent.as_deref().and_then(|agent| agent.split_once("(+"));
        let declared = start.go_no_go.as_ref().and_then(|section| section["contact"].as_str());
        for contact in agent.map(|(_, contact)| contact).into_iter().chain(declared) {
            for datum in self.personal.hits(contact) {
                self.hits.remove(&(datum.kind.replace('_', " "), key_of(&datum)));
            }
        }
        Ok(())
    }

    /// The hits, object by object.
    pub fn finish(self) -> Vec<Hit> {
        let mut hits = Vec::from_iter(self.hits.into_values());
        for hit in &mut hits {
            let mut seen = BTreeSet::new();
            hit.names.retain(|name| seen.insert(name.clone()));
        }
        hits.sort_by(|a, b| (a.object, &a.spot).cmp(&(b.object, &b.spot)));
        hits
    }

    /// Splits hits into those that are named, by a place or by the datum itself, and the rest.
    pub fn clear(&self, hits: Vec<Hit>, names: &[String]) -> (Vec<Hit>, Vec<Hit>) {
        let data = self.data(names);
        hits.into_iter().partition(|hit| {
            // The auditor wrote these two, and they hold no answer.
            let own = matches!(hit.object, Kind::Dataset | Kind::Harness);
            data.contains(&hit.key)
                || own && names.contains(&hit.object.to_string())
                || hit.names.iter().any(|name| names.contains(name))
        })
    }

    /// Whether a text has personal data, and each datum is among `names`.
    pub fn names_all(&self, text: &str, names: &[String]) -> bool {
        let (found, named) = (self.personal.hits(text), self.data(names));
        !found.is_empty() && found.iter().all(|datum| named.contains(&key_of(datum)))
    }

    fn data(&self, names: &[String]) -> HashSet<String> {
        names.iter().flat_map(|name| self.personal.hits(name)).map(|datum| key_of(&datum)).collect()
    }

    fn keep(&mut self, hit: Hit) {
        match self.hits.get_mut(&(hit.what.clone(), hit.key.clone())) {
            Some(first) if first.object == hit.object => first.names.extend(hit.names),
            Some(_) => {}
            None => drop(self.hits.insert((hit.what.clone(), hit.key.clone()), hit)),
        }
    }

    fn file(&self, source: &dyn Source, tree: &Tree, file: &File) -> Result<Vec<Hit>> {
        let personal = !HARNESSES.properties(Some(tree)).public_code;
        let mut hits = Vec::new();
        texts::each(&source.bytes(file)?, &mut |part| {
            let path = format!("{}{}", file.path, part.member);
            let text = part.text.map(|text| with_line_feeds(&path, text));
            let found = match &text {
                Some(text) => self.search(text, personal),
                None => vec![Found::other(UNREADABLE, format!("{}{path}", file.address), 0, 0)],
            };
            let places = Places::of(
                &file.path,
                part.member,
                text.as_deref().filter(|_| !found.is_empty()).unwrap_or_default(),
            );
            let hit = |found: Found| {
                let name = |line| places.name(line).within(&file.path);
                found.hit(tree.kind(), tree.address(), file.address, part.member, name)
            };
            hits.extend(found.into_iter().map(hit));
        });
        Ok(hits)
    }

    fn search(&self, text: &str, personal: bool) -> Vec<Found> {
        let lines: Vec<&str> = text.split('\n').collect();
        let in_line = |(index, line): (usize, &&str)| {
            let plain = unescaped(line);
            let hits = self.personal.hits(&plain).into_iter().enumerate();
            let found = hits
                .filter(|(_, hit)| {
                    !is_fraction(&plain, &hit.text) && !is_git_remote(&plain, &hit.text)
                })
                .map(|(nth, hit)| Found {
                    personal: true,
                    ..Found::other(hit.kind, key_of(&hit), index + 1, nth)
                });
            found.collect::<Vec<_>>()
        };
        let searched = if personal { &lines[..] } else { &[] };
        let mut found: Vec<_> = searched.par_iter().enumerate().flat_map_iter(in_line).collect();
        let (mut at, mut line, bytes) = (0, 1, text.as_bytes());
        while let Some(hit) = secrets::find(&bytes[at..]) {
            let start = at + hit.offset;
            line += memchr::memchr_iter(b'\n', &bytes[at..start]).count();
            let key = Address::of(&bytes[start..bytes.len().min(start + secrets::OVERLAP)]);
            found.push(Found::other(hit.what, key.to_string(), line, start));
            at = start + 1;
        }
        found
    }
}

impl Found {
    fn other(what: &str, key: String, line: usize, nth: usize) -> Self {
        Self { what: what.into(), key, personal: false, line, nth }
    }

    fn hit(
        self,
        object: Kind,
        address: Address,
        file: Address,
        member: &str,
        name: impl Fn(usize) -> String,
    ) -> Hit {
        let Self { what, key, personal, line, nth } = self;
        let shown = key.find('@').unwrap_or(key.floor_char_boundary(key.len().saturating_sub(4)));
        Hit {
            in_originals: false,
            ending: if personal { format!("…{}", &key[shown..]) } else { String::new() },
            object,
            names: vec![name(line)],
            address,
            spot: Spot {
                file,
                member: member.into(),
                line: line as u64,
                pattern: what.clone(),
                nth: nth as u64,
            },
            what: what.replace('_', " "),
            key,
        }
    }
}

/// Whether these digits occur in the line only as the decimals of a score.
fn is_fraction(line: &str, digits: &str) -> bool {
    let decimals =
        |(at, _): (usize, &str)| matches!(line.as_bytes()[..at], [.., b'0'..=b'9', b'.']);
    digits.bytes().all(|byte| byte.is_ascii_digit())
        && line.contains(digits)
        && line.match_indices(digits).all(decimals)
}

/// Whether this address occurs in the line only as in `git@host:path` or `ssh://git@host/path`.
fn is_git_remote(line: &str, address: &str) -> bool {
    let remote = |(at, _): (usize, &str)| matches!(line.as_bytes()[at + address.len()..], [b':' | b'/', next, ..] if next.is_ascii_graphic());
    address.starts_with("git@") && line.contains(address) && line.match_indices(address).all(remote)
}

/// The same for two spellings of one datum. Unlike the grader's key, it keeps a phone's area code.
fn key_of(datum: &PersonalData) -> String {
    let digits = String::from_iter(datum.text.chars().filter(char::is_ascii_digit));
    match datum.kind {
        "phone" if digits.len() > 7 => digits[digits.len().saturating_sub(10)..].into(),
        _ => datum.key(),
    }
}

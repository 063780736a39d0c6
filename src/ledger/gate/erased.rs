//! What the gate keeps of erased text, and the search for other places that hold it.
//!
//! It keeps one keyed hash for each whole sentence, in the database alone. Of a telephone number, or
//! anything else that could be found by trying every value, it keeps only the places where that still stands.

use std::collections::{BTreeMap, BTreeSet};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use counterfoil_format::error::{Context, Result};
use counterfoil_format::object::{Address, Kind, Run, Tree};
use counterfoil_verify::harness::PartialCopy;
use counterfoil_verify::source::{Layers, Location, Source};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::common::Judged;
use super::places::Name;
use super::prints::{Index, Key, Print};
use super::private::Private;
use super::search::{self, Found};
use crate::ledger::originals;
use crate::ledger::store::{Filter, Ledger};

/// The objects that have no files, and may hold someone's words.
const NOTES: [Kind; 7] = [
    Kind::Series,
    Kind::Plan,
    Kind::Release,
    Kind::Correction,
    Kind::Retraction,
    Kind::Erasure,
    Kind::Attestation,
];

/// Some text that is about to be erased.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct ErasedText {
    /// Every place that stays in the ledger and holds some of it.
    pub same_text: Vec<SameText>,
    #[serde(skip)]
    pub private: Vec<Private>,
    #[serde(skip)]
    remains: Remains,
}

/// The places in one object that hold the same text.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct SameText {
    pub kind: Kind,
    pub object: Address,
    /// Its kind in words: a run's originals are logged as a dataset, and a partial copy as a report.
    pub what: String,
    /// The runs that it is part of, or is about.
    pub runs: BTreeSet<Address>,
    /// Each is an item's id, or a file and a line. They are no longer published.
    pub places: BTreeSet<String>,
    /// The places that share only common text, such as a stock refusal, and stay published.
    pub common: BTreeSet<String>,
}

/// All that is left of one erasure's text.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Remains {
    /// The log's size when it was erased.
    pub since: u64,
    prints: String,
    /// By the name of a file or an object: the places in it that hold what has no fingerprint.
    pub places: BTreeMap<Address, BTreeSet<Name>>,
}

impl ErasedText {
    /// Searches all that the ledger holds, apart from what is being `destroyed`, and the partial copies
    /// that take its place. Each of those comes with its run, and with where its files are.
    pub fn find(
        ledger: &Ledger,
        private: Vec<Private>,
        destroyed: &BTreeSet<Address>,
        copies: &[(Address, &Tree, &dyn Source)],
    ) -> Result<Self> {
        let (key, mut phrases) = (Key::new(&ledger.secret()?), Vec::new());
        for text in &private {
            phrases.extend(text.phrases(ledger, key)?.0);
        }
        if phrases.is_empty() {
            return Ok(Self::default());
        }
        // Of several uses of one phrase, the most private counts.
        phrases.sort_by_key(|phrase| (phrase.print, !phrase.is_common, phrase.is_guessable));
        phrases.reverse();
        phrases.dedup_by_key(|phrase| phrase.print);
        let index = Index::new(key, phrases.iter().map(|phrase| (phrase.print, *phrase)));
        let kept = phrases.iter().filter(|phrase| !phrase.is_common && !phrase.is_guessable);
        let count = kept.clone().count();
        let mut prints = Vec::from_iter(kept.map(|phrase| phrase.print.blurred(count)));
        prints.sort_unstable();
        let prints = BASE64_STANDARD.encode(Print::encode(&prints));
        let mut erased = Self {
            remains: Remains { prints, ..Remains::default() },
            same_text: Vec::new(),
            private,
        };

        let mut objects = objects(ledger)?;
        for (run, tree, _) in copies {
            objects.entry((tree.kind(), tree.address())).or_default().insert(*run);
        }
        let source = Layers(copies.iter().map(|(.., files)| *files).chain([ledger as _]).collect());
        let search = |(&(kind, object), _): (&(Kind, Address), _)| {
            search_object(&source, &index, kind, object, destroyed)
        };
        let found: Vec<_> = objects.par_iter().map(search).collect::<Result<_>>()?;
        for (((kind, object), runs), found) in objects.into_iter().zip(found) {
            let (mut places, mut common) = (BTreeSet::new(), BTreeSet::new());
            for (holder, place, Found { name, value, .. }) in found {
                if value.is_guessable && !value.is_common {
                    erased.remains.places.entry(holder).or_default().insert(name);
                }
                if value.is_common { &mut common } else { &mut places }.insert(place);
            }
            common.retain(|name| !places.contains(name));
            if !places.is_empty() || !common.is_empty() {
                let entries = ledger.entries(&Filter::subject(object))?;
                let what = match kind {
                    Kind::Dataset if originals::is_tree(ledger, object)? => "originals".into(),
                    PartialCopy::KIND if entries.iter().all(|it| it.about.is_some()) => {
                        "partial copy".into()
                    }
                    _ => kind.to_string(),
                };
                erased.same_text.push(SameText { kind, object, what, runs, places, common });
            }
        }
        erased.same_text.sort_by_key(|same| same.places.is_empty());
        Ok(erased)
    }

    /// Lets the gate know this text once it is gone.
    pub fn keep(&self, ledger: &Ledger, erased: Address) -> Result<()> {
        if self.remains == Remains::default() {
            return Ok(());
        }
        let remains = Remains { since: ledger.size()?, ..self.remains.clone() };
        ledger.keep_remains(erased, &serde_json::to_vec(&remains).or_unfinished("the gate")?)
    }
}

impl Remains {
    /// Those of each erased address.
    pub fn all(ledger: &Ledger) -> Result<Vec<(Address, Self)>> {
        let read = |(address, bytes): (Address, Vec<u8>)| {
            Ok((address, serde_json::from_slice(&bytes).or_refuted(DAMAGED)?))
        };
        ledger.remains()?.into_iter().map(read).collect()
    }

    pub fn prints(&self) -> Result<Vec<u8>> {
        BASE64_STANDARD.decode(&self.prints).or_refuted(DAMAGED)
    }
}

pub(super) const DAMAGED: &str = "the ledger's record of erased text is damaged, so it cannot tell what is safe to publish; restore the newest backup of the ledger";

/// Every logged object that may hold text, with its runs.
fn objects(ledger: &Ledger) -> Result<BTreeMap<(Kind, Address), BTreeSet<Address>>> {
    let mut objects = BTreeMap::<_, BTreeSet<_>>::new();
    let runs = BTreeSet::from_iter(ledger.subjects(Kind::Run)?);
    for kind in Kind::EVIDENCE.into_iter().chain([Kind::Unfinished]).chain(NOTES) {
        for logged in ledger.entries(&Filter::kind(kind))? {
            let of = objects.entry((kind.tree().unwrap_or(kind), logged.subject)).or_default();
            of.extend(logged.about.filter(|about| runs.contains(about)));
        }
    }
    for address in runs {
        let Ok(run) = (ledger as &dyn Source).object::<Run>(&address) else { continue };
        for (kind, object) in run.objects {
            objects.entry((kind, object)).or_default().insert(address);
        }
    }
    Ok(objects)
}

/// Each find comes with the name of the file or the object that it is in, and with its place in words.
fn search_object(
    source: &dyn Source,
    index: &Index<Judged>,
    kind: Kind,
    object: Address,
    destroyed: &BTreeSet<Address>,
) -> Result<Vec<(Address, String, Found<Judged>)>> {
    let Some(encoded) = source.encoded(&object)?.filter(|_| !destroyed.contains(&object)) else {
        return Ok(Vec::new());
    };
    let own = search::object(index, kind, &encoded)?;
    let mut all =
        Vec::from_iter(own.into_iter().map(|found| (object, found.name.within(""), found)));
    let tree = kind.tree().map(|kind| Tree::decode(kind, &encoded)).transpose()?;
    for file in tree.iter().flat_map(Tree::files) {
        if !destroyed.contains(&file.address)
            && source.open(&Location::Object(file.address))?.is_some()
        {
            let found = search::file(source, index, file)?;
            all.extend(
                found
                    .into_iter()
                    .map(|found| (search::name_of(file), found.name.within(&file.path), found)),
            );
        }
    }
    Ok(all)
}

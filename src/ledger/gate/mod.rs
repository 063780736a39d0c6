//! The last check on what leaves a ledger: whether it holds text that is withheld or erased.
//!
//! ```text
//! Private ─ records ─ phrases, names ─ common ─ prints ─┐
//!                               what `erased` has kept ─┴─ Index ─ search ─ Place
//! ```
//!
//! Both sides are reduced to their `letters`, so no file format or spelling hides a copy.

mod common;
mod erased;
mod letters;
mod names;
mod phrases;
pub(super) mod places;
mod prints;
mod private;
mod records;
pub(super) mod search;
pub(super) mod texts;
mod values;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, OnceLock};

use counterfoil_format::error::{Context, Result};
use counterfoil_format::object::notice::{Clearance, Spot};
use counterfoil_format::object::{Address, File, Kind, Tree};
use counterfoil_format::text;
use counterfoil_verify::source::Source;
use rayon::prelude::*;
use serde::Serialize;

pub use erased::{ErasedText, SameText};
pub(super) use letters::unescaped;
pub use private::{Extent, Private};
pub(super) use values::may_quote;

use super::memo::Memo;
use super::store::{Filter, Ledger, random};
use erased::{DAMAGED, Remains};
use phrases::SENTENCE;
use places::Name;
use prints::{Index, Key, Print};
use search::Found;

/// In a clearance, the pattern of a phrase that the auditor declared to be common.
const COMMON: &str = "common text";

/// Knows every private phrase of one ledger.
pub struct Gate<'a> {
    ledger: &'a Ledger,
    key: Key,
    /// Encoded fingerprints with their origin, by their hash.
    prints: BTreeMap<Address, (Address, Arc<[u8]>)>,
    /// The places that an erasure marked, by the name of their file or object.
    marked: HashMap<Address, Vec<Found<Address>>>,
    /// Made only if some file has not been searched for these same phrases before.
    index: OnceLock<Result<Index<Address>>>,
    searched: Option<Memo>,
}

/// Somewhere that holds private text.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Place {
    pub object: Kind,
    /// An item's id, `FILE:LINE`, or the kind of an object that has no files.
    pub name: String,
    /// The run that the text is withheld from, or the address at which it was erased.
    pub origin: Address,
    #[serde(skip)]
    pub is_item: bool,
    #[serde(skip)]
    pub is_short: bool,
    #[serde(skip)]
    phrase: u64,
}

impl<'a> Gate<'a> {
    /// Guards `withheld`, each with the index of the entry that logged it, and all that was erased.
    /// What it finds is remembered under the name `memo`, for as long as the phrases stay the same.
    pub fn new(ledger: &'a Ledger, withheld: &[(u64, Private)], memo: &str) -> Result<Self> {
        let mut gate = Self::of(ledger, withheld, Remains::all(ledger)?)?;
        if !gate.prints.is_empty() {
            let premises = Vec::from_iter(gate.prints.keys().flat_map(|digest| digest.0));
            gate.searched = Some(Memo::open(ledger, memo, &premises)?);
        }
        Ok(gate)
    }

    /// Guards only what was erased before the entry at this index.
    pub fn of_erasures_before(ledger: &'a Ledger, index: u64) -> Result<Self> {
        let mut remains = Remains::all(ledger)?;
        remains.retain(|(_, remains)| remains.since <= index);
        Self::of(ledger, &[], remains)
    }

    /// The places in a tree's files, and in their names.
    pub fn tree(&self, tree: &Tree) -> Result<Vec<Place>> {
        if self.is_open() {
            return Ok(Vec::new());
        }
        let in_file = |file: &File| self.file(tree.kind(), file);
        let mut places = tree.files().par_iter().map(in_file).collect::<Result<Vec<_>>>()?.concat();
        places.extend(self.object(tree.kind(), tree.address())?);
        Ok(places)
    }

    pub fn file(&self, kind: Kind, file: &File) -> Result<Vec<Place>> {
        self.places(kind, &file.path, search::name_of(file), |index| {
            match self.ledger.holds(&file.address)? {
                Some(_) => search::file(self.ledger, index, file).map(Some),
                None => Ok((file.size == 0).then(Vec::new)),
            }
        })
    }

    /// The places in the texts of an encoded object.
    pub fn object(&self, kind: Kind, address: Address) -> Result<Vec<Place>> {
        self.places(kind, "", address, |index| {
            let encoded = (self.ledger as &dyn Source).encoded(&address)?;
            encoded.map(|encoded| search::object(index, kind, &encoded)).transpose()
        })
    }

    /// The places in some text that is not in the ledger. They are named after `kind`.
    pub fn text(&self, kind: Kind, text: &str) -> Result<Vec<Place>> {
        if self.prints.is_empty() {
            return Ok(Vec::new());
        }
        let index = self.index()?;
        let place = |found: prints::Match| Place {
            object: kind,
            name: kind.to_string(),
            is_item: false,
            origin: *index.value(&found),
            is_short: found.length < SENTENCE,
            phrase: found.hash,
        };
        Ok(index.search(text).into_iter().map(place).collect())
    }

    fn of(
        ledger: &'a Ledger,
        withheld: &[(u64, Private)],
        erased: Vec<(Address, Remains)>,
    ) -> Result<Self> {
        let (prints, marked, index, searched) = Default::default();
        let mut gate = Self { ledger, key: Key::new(&[]), prints, marked, index, searched };
        if withheld.is_empty() && erased.is_empty() {
            return Ok(gate);
        }
        // An older ledger has no secret, and gets none if it cannot be written to.
        let secret = ledger.secret().map(Vec::from).or_else(|_| random().map(Vec::from))?;
        gate.key = Key::new(&secret);
        let common = declared_common(ledger)?;
        // A declaration frees only what was private when it was made.
        let is_common = |hash: u64, since: u64| common.get(&hash).is_some_and(|at| *at >= since);

        let erasures = ledger.entries(&Filter::kind(Kind::Erasure))?.len();
        let known = Memo::open(ledger, "phrases", &erasures.to_le_bytes())?;
        let names: Vec<_> = withheld.iter().map(|(_, it)| it.name()).collect::<Result<_>>()?;
        if !names.iter().all(|name| known.has(name)) {
            common::prepare();
        }
        let prints_of = |((since, private), name): (&(u64, Private), Address)| {
            let work = || {
                let (phrases, is_whole) = private.phrases(ledger, gate.key)?;
                let prints = phrases.iter().filter(|it| !it.is_common).map(|it| it.print);
                Ok((Print::encode(&Vec::from_iter(prints)), is_whole))
            };
            Ok((*since, private.origin, known.bytes(name, work)?))
        };
        let mut all: Vec<_> =
            withheld.par_iter().zip(names).map(prints_of).collect::<Result<_>>()?;
        for (origin, remains) in erased {
            all.push((remains.since, origin, remains.prints()?.into()));
            for (holder, names) in remains.places {
                let found = names.into_iter().map(|name| {
                    let phrase =
                        gate.key.hash(&[&holder.0, &origin.0, name.within("").as_bytes()].concat());
                    Found { name, phrase, is_short: true, value: origin }
                });
                let found = found.filter(|found| !is_common(found.phrase, remains.since));
                gate.marked.entry(holder).or_default().extend(found);
            }
        }
        for (since, origin, mut prints) in all {
            if !common.is_empty() {
                let mut kept = Print::decode(&prints).ok_or(DAMAGED).or_refuted("the gate")?;
                kept.retain(|print| !is_common(print.hash, since));
                prints = Print::encode(&kept).into();
            }
            if !prints.is_empty() {
                gate.prints.entry(Address::of(&prints)).or_insert((origin, prints));
            }
        }
        Ok(gate)
    }

    fn is_open(&self) -> bool {
        self.prints.is_empty() && self.marked.is_empty()
    }

    fn index(&self) -> Result<&Index<Address>> {
        let make = || {
            let mut all = Vec::new();
            for (origin, prints) in self.prints.values() {
                let prints = Print::decode(prints).ok_or(DAMAGED).or_refuted("the gate")?;
                all.extend(prints.into_iter().map(|print| (print, *origin)));
            }
            Ok(Index::new(self.key, all))
        };
        self.index.get_or_init(make).as_ref().map_err(Clone::clone)
    }

    /// `search` gives nothing if the ledger lacks the content, which then cannot leave it.
    fn places(
        &self,
        object: Kind,
        path: &str,
        name: Address,
        search: impl FnOnce(&Index<Address>) -> Result<Option<Vec<Found<Address>>>>,
    ) -> Result<Vec<Place>> {
        let work = || {
            let found = search(self.index()?)?;
            let is_final = found.is_some();
            Ok((found.unwrap_or_default(), is_final))
        };
        let found = match &self.searched {
            _ if self.prints.is_empty() => Vec::new(),
            Some(searched) => searched.value(name, work)?,
            None => work()?.0,
        };
        let marked = self.marked.get(&name).into_iter().flatten().cloned();
        let place = |Found { name, phrase, is_short, value }| Place {
            object,
            is_item: matches!(name, Name::Item(_)),
            name: name.within(path),
            origin: value,
            is_short,
            phrase,
        };
        Ok(found.into_iter().chain(marked).map(place).collect())
    }
}

/// Says where a run holds private text, and whose it is.
pub fn describe(run: Address, places: &[Place]) -> String {
    let mut names = BTreeMap::<Kind, BTreeSet<&str>>::new();
    for place in places {
        names.entry(place.object).or_default().insert(&place.name);
    }
    let names = names.into_iter().map(|(kind, names)| match kind.is_evidence() {
        true => format!("its {kind} ({})", text::some_of(names)),
        false => format!("its {kind}"),
    });
    format!(
        "run {} repeats text that is withheld or erased from {}, in {}",
        run.short(),
        text::some_of(BTreeSet::from_iter(places.iter().map(|place| place.origin.short()))),
        Vec::from_iter(names).join(" and ")
    )
}

impl Place {
    /// Whether its phrase is also in one of `others`.
    pub fn is_among(&self, others: &[Self]) -> bool {
        others.iter().any(|other| other.phrase == self.phrase)
    }
}

/// Drops the places that hold only a phrase which is also in one of `others`.
pub fn drop_phrases(places: &mut Vec<Place>, others: &[Place]) {
    let phrases = BTreeSet::from_iter(others.iter().map(|place| place.phrase));
    places.retain(|place| !phrases.contains(&place.phrase));
}

/// Says that the private phrases in these places are common text, without saying what they are.
pub fn clearance(run: Address, places: &[Place]) -> Clearance {
    let spot = |place: &Place| Spot {
        file: run,
        member: place.name.clone(),
        line: 0,
        pattern: COMMON.into(),
        nth: place.phrase,
    };
    Clearance { spots: BTreeSet::from_iter(places.iter().map(spot)) }
}

/// Each phrase that is declared common, with the index of the last entry that says so.
fn declared_common(ledger: &Ledger) -> Result<HashMap<u64, u64>> {
    let mut common = HashMap::new();
    for (logged, clearance) in ledger.clearances()? {
        let spots = clearance.spots.into_iter().filter(|spot| spot.pattern == COMMON);
        common.extend(spots.map(|spot| (spot.nth, logged.index)));
    }
    Ok(common)
}

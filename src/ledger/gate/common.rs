//! Tells the phrases that give a private text away from those that are common.
//!
//! That is judged within the text's own run, so nothing that is sealed later can make a secret common.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::LazyLock;

use counterfoil_format::error::Result;
use counterfoil_rules::{PersonalDataFinder, Rules, StockPhrases};
use rayon::prelude::*;

use super::letters::Letters;
use super::names::{Name, names};
use super::phrases::{self, NAMED, SENTENCE, is_plain};
use super::prints::{Index, Key, LONGEST, Print, SHORTEST};
use super::records::{Record, Role};

/// What so many different questions share is a template, a greeting or a footer.
const MANY: usize = 3;
/// In bytes. A longer answer is no stock refusal.
const LONGEST_REFUSAL: usize = 800;
/// A shorter answer is part of too many others.
const FEWEST_WORDS: usize = 3;
/// In letters. A shorter forbidden word, if it is an ordinary one, is in too many other texts.
const SHORTEST_WORD: usize = 8;

static READERS: LazyLock<Result<(StockPhrases, PersonalDataFinder)>> =
    LazyLock::new(|| Ok((StockPhrases::new(Rules::NEWEST)?, Rules::NEWEST.personal_data()?)));

/// Makes the word lists. A thread of the pool must not: while it waits for its helpers, it may take
/// up other work that waits for these same lists.
pub fn prepare() {
    LazyLock::force(&READERS);
}

/// The phrases of some private records.
pub struct Candidates {
    key: Key,
    phrases: Vec<Candidate>,
}

/// The rest of the run.
#[derive(Default)]
pub struct Surroundings<'a> {
    /// What goes out in any case, such as the sources and the target's name.
    pub public: Vec<String>,
    /// The records that are not private.
    pub open: Vec<&'a Record>,
    /// Of a whole object that is private, the records in which no check found anything.
    pub unremarkable: Vec<&'a Record>,
    /// The records that hold the questions, which may be any of these or none.
    pub questions: Vec<&'a Record>,
}

/// A phrase, and what is known of it.
#[derive(Clone, Copy)]
pub struct Judged {
    pub print: Print,
    pub is_common: bool,
    /// It is so short, or so regular, that trying every value would find it from its hash.
    pub is_guessable: bool,
}

#[derive(Clone, Copy)]
struct Candidate {
    print: Print,
    /// The hash of the name that it is, or is a variant of. It is common if that is.
    name: Option<u64>,
    role: Role,
    is_plain: bool,
    in_refusal: bool,
    says_nothing: bool,
    is_guessable: bool,
}

impl Candidate {
    fn plain(key: Key, letters: &[u8], role: Role, is_guessable: bool) -> Self {
        let (print, in_refusal, says_nothing) = (key.print(letters), false, false);
        Self { print, name: None, role, is_plain: true, in_refusal, says_nothing, is_guessable }
    }
}

impl Candidates {
    /// Of items that `are_singled_out`, a given name, a surname and a short answer count too. A whole
    /// recording has so many of those that some would be in every other run.
    pub fn of(key: Key, private: &[&Record], are_singled_out: bool) -> Result<Self> {
        let (stock, personal) = READERS.as_ref().map_err(Clone::clone)?;
        let (mut texts, mut said) = (HashSet::new(), HashMap::<&str, Vec<&str>>::new());
        for record in private {
            texts.extend(record.texts.iter().map(|(role, text)| (*role, &**text)));
            said.entry(&record.id).or_default().extend(record.texts(Role::Said));
        }
        let of_text = |(role, text): (Role, &str)| {
            let in_refusal =
                role == Role::Said && text.len() <= LONGEST_REFUSAL && stock.refuses(text);
            let mark = |letters: &[u8], is_guessable| Candidate {
                is_plain: false,
                in_refusal,
                ..Candidate::plain(key, letters, role, is_guessable)
            };
            let uncited = phrases::uncited(text);
            let forms = [text].into_iter().chain((uncited != text).then_some(&*uncited));
            let mut found = Vec::from_iter(forms.flat_map(phrases::sentences).map(|phrase| {
                let is_plain = is_plain(phrase.sentence);
                let is_filler = || {
                    Letters::of(phrase.sentence).words() <= 2 || stock.says_nothing(phrase.sentence)
                };
                let says_nothing = in_refusal && is_plain && is_filler();
                Candidate { is_plain, says_nothing, ..mark(&phrase.letters, false) }
            }));
            found.extend(phrases::codes(text).iter().map(|code| mark(code, false)));
            let fits = |letters: &&Vec<u8>| (SHORTEST..=LONGEST).contains(&letters.len());
            for Name { letters, is_surname, variants, parts } in
                names(text).iter().filter(|it| fits(&&it.letters))
            {
                let own = mark(letters, *is_surname || letters.len() < NAMED);
                let variants = variants.iter().filter(|it| fits(it) && *it != letters);
                let parts =
                    parts.iter().filter(|it| are_singled_out && fits(it)).map(|it| mark(it, true));
                let parts = parts.map(|part| Candidate { print: part.print.capitalised(), ..part });
                let forms = variants.map(|variant| mark(variant, true)).chain(parts).chain([own]);
                found.extend(forms.map(|form| Candidate { name: Some(own.print.hash), ..form }));
            }
            let data = personal.hits(text).into_iter().filter_map(|hit| phrases::whole(&hit.text));
            found.extend(data.map(|datum| mark(&datum, true)));
            if role == Role::Forbidden && !is_plain(text) {
                found.extend(phrases::whole(text).map(|all| mark(&all, all.len() < NAMED)));
            }
            found
        };
        let mut phrases: Vec<_> = texts.into_par_iter().flat_map_iter(of_text).collect();
        // An item's only answer may be why it is private, however short it is or like a refusal.
        for answers in said.values().filter(|_| are_singled_out) {
            let [only, others @ ..] = &answers[..] else { continue };
            for form in [only, &*phrases::uncited(only)] {
                if others.iter().all(|other| other == only)
                    && let Some(letters) = phrases::whole(form)
                    && Letters::of(form).words() >= FEWEST_WORDS
                    && stock.has_substance(form)
                {
                    phrases.push(Candidate::plain(
                        key,
                        &letters,
                        Role::Said,
                        letters.len() < SENTENCE,
                    ));
                }
            }
        }
        // An ordinary word is a secret only if the answer gave it away.
        for record in private {
            for word in record.texts(Role::Forbidden).filter_map(phrases::whole) {
                let holds = |answer: &&str| {
                    memchr::memmem::find(&Letters::of(answer).bytes, &word).is_some()
                };
                if word.len() >= SHORTEST_WORD && said[&*record.id].iter().any(holds) {
                    phrases.push(Candidate::plain(key, &word, Role::Reference, true));
                }
            }
        }
        phrases.sort_by_key(|phrase| phrase.is_guessable);
        Ok(Self { key, phrases })
    }

    pub fn index(&self) -> Index<()> {
        Index::new(self.key, self.phrases.iter().map(|phrase| (phrase.print, ())))
    }

    /// Each phrase once. One that any of its uses makes private is private.
    pub fn judge(&self, around: &Surroundings) -> Vec<Judged> {
        let index = self.index();
        let hashes = |text: &str| index.search(text).into_iter().map(|found| found.hash);
        let public: HashSet<u64> = around.public.iter().flat_map(|text| hashes(text)).collect();
        let own_words = around.open.par_iter().flat_map_iter(|record| {
            let texts = record.texts(Role::Asked).chain(record.texts(Role::Reference));
            texts.flat_map(hashes)
        });
        let own_words: HashSet<u64> = own_words.collect();

        // Items that ask the same thing count as one.
        let asked =
            around.questions.iter().filter_map(|it| Some((&*it.id, it.texts(Role::Asked).next()?)));
        let asked: HashMap<&str, &str> = asked.collect();
        let questions_with = |records: &[&Record]| {
            let pairs = records.par_iter().flat_map_iter(|record| {
                let question = asked.get(&*record.id).copied().unwrap_or(&record.id);
                let texts = record.texts.iter().filter(|(role, _)| *role != Role::Forbidden);
                texts.flat_map(|(_, text)| hashes(text)).map(move |hash| (hash, question))
            });
            let mut pairs: Vec<(u64, &str)> = pairs.collect();
            pairs.par_sort_unstable();
            pairs.dedup();
            let counts = pairs.chunk_by(|a, b| a.0 == b.0).map(|same| (same[0].0, same.len()));
            counts.collect::<HashMap<_, _>>()
        };
        let (open, unremarkable) =
            (questions_with(&around.open), questions_with(&around.unremarkable));
        let most = MANY.max(HashSet::<&&str>::from_iter(asked.values()).len() / 10);

        let mut judged = BTreeMap::new();
        for Candidate { print, name, role, is_plain, in_refusal, says_nothing, is_guessable } in
            self.phrases.iter().copied()
        {
            let hash = name.unwrap_or(print.hash);
            let count = |counts: &HashMap<u64, usize>| counts.get(&hash).copied().unwrap_or(0);
            let is_in = |all: &HashSet<u64>| all.contains(&hash) || all.contains(&print.hash);
            let is_repeated = match (in_refusal, is_plain) {
                _ if name.is_some() => count(&open) >= MANY || count(&unremarkable) >= most,
                (true, _) => count(&open).max(count(&unremarkable)) >= MANY,
                (false, true) => count(&open) >= MANY || count(&unremarkable) >= most,
                (false, false) => count(&open) >= MANY,
            };
            let is_common = is_in(&public)
                || match role {
                    _ if name.is_some() => is_repeated || is_in(&own_words),
                    Role::Forbidden => false,
                    Role::Asked => is_repeated,
                    _ => says_nothing || is_repeated || is_in(&own_words),
                };
            let known = judged.entry(print).or_insert(Judged { print, is_common, is_guessable });
            known.is_common &= is_common;
            // A variant of one name may be the very words of another phrase, which then came first.
            known.is_guessable |= is_guessable && name.is_none();
        }
        judged.into_values().collect()
    }
}

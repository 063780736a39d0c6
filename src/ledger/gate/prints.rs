//! Fingerprints of phrases, and the search for them in a text.
//!
//! A fingerprint is a keyed hash, so the search works as well when the phrase itself is gone. Hashing
//! every run of words would be slow, so each also has an anchor: a few bits from its first letters.

use std::collections::HashMap;

use rayon::prelude::*;

use super::letters::Letters;

/// The lengths of a phrase, in bytes of [`Letters`].
pub const SHORTEST: usize = 6;
pub const LONGEST: usize = 64;
/// How much of a phrase its anchor is made from, unless it is shorter.
const OPENING: usize = 16;
const ENCODED: usize = 14;

/// How much text one thread takes at a time, and how far it reads on for a phrase that starts there.
const PIECE: usize = 128 << 10;
const OVERLAP: usize = 2 << 10;

/// What fingerprints are made with. It follows from the ledger's secret, which never leaves it.
#[derive(Clone, Copy)]
pub struct Key([u8; 32]);

/// The fingerprint of one phrase.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Print {
    pub hash: u64,
    anchor: u32,
    /// How many of the anchor's bits are kept.
    bits: u8,
    length: u8,
}

/// Fingerprints, ready to be searched for. Each comes with a value.
pub struct Index<T> {
    key: Key,
    tables: Vec<Table>,
    values: HashMap<u64, T>,
}

/// The anchors of one form.
struct Table {
    opening: usize,
    bits: u8,
    /// A bit for each anchor's first `filter_bits`, so that most words cost one look.
    filter: Vec<u64>,
    filter_bits: u8,
    /// For each anchor, a bit for each length that a phrase with it has.
    lengths: HashMap<u32, u64>,
}

/// One occurrence of a phrase.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Match {
    /// From one.
    pub line: usize,
    pub hash: u64,
    pub length: usize,
}

impl Key {
    pub fn new(secret: &[u8]) -> Self {
        Self(blake3::derive_key("counterfoil gate", secret))
    }

    /// The fingerprint of a phrase of [`SHORTEST`] to [`LONGEST`] bytes.
    pub fn print(&self, phrase: &[u8]) -> Print {
        let anchor = self.anchor(phrase, opening(phrase.len()));
        Print { hash: self.hash(phrase), anchor, bits: 32, length: phrase.len() as u8 }
    }

    pub fn hash(&self, phrase: &[u8]) -> u64 {
        word(blake3::keyed_hash(&self.0, phrase).as_bytes())
    }

    #[inline]
    fn anchor(&self, letters: &[u8], opening: usize) -> u32 {
        let (first, second) = match opening {
            OPENING => (word(letters), word(&letters[8..])),
            _ => {
                let half = |at: usize| {
                    letters[at..].first_chunk().map_or(0, |half| u32::from_le_bytes(*half))
                };
                (half(0).into(), half(SHORTEST - 4).into())
            }
        };
        let product = u128::from(first ^ word(&self.0)) * u128::from(second ^ word(&self.0[8..]));
        ((product as u64 ^ (product >> 64) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32
    }
}

impl Print {
    /// That of the same phrase, which is found only where it starts with a capital.
    pub fn capitalised(self) -> Self {
        Self { hash: !self.hash, ..self }
    }

    pub fn length(&self) -> usize {
        self.length.into()
    }

    /// With so few bits of its anchor that very many openings fit it, and a phrase cannot be worked out
    /// piece by piece. There are `among` such fingerprints.
    pub fn blurred(self, among: usize) -> Self {
        let bits = (among.max(1).ilog2() as u8 + 5).next_multiple_of(4).clamp(12, 32);
        Self { anchor: self.anchor >> (self.bits - bits), bits, ..self }
    }

    pub fn encode(prints: &[Self]) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(prints.len() * ENCODED);
        for Self { hash, anchor, bits, length } in prints {
            bytes.extend(hash.to_le_bytes().into_iter().chain(anchor.to_le_bytes()));
            bytes.extend([bits, length]);
        }
        bytes
    }

    /// `None` if the bytes are not what [`encode`](Self::encode) gives.
    pub fn decode(bytes: &[u8]) -> Option<Vec<Self>> {
        let (prints, []) = bytes.as_chunks::<ENCODED>() else { return None };
        let print = |bytes: &[u8; ENCODED]| {
            let [.., a, b, c, d, bits, length] = *bytes;
            let anchor = u32::from_le_bytes([a, b, c, d]);
            let is_sound = (12..=32).contains(&bits)
                && u64::from(anchor) >> bits == 0
                && (SHORTEST..=LONGEST).contains(&length.into());
            is_sound.then_some(Self { hash: word(bytes), anchor, bits, length })
        };
        prints.iter().map(print).collect()
    }
}

impl<T: Sync> Index<T> {
    /// Of several values for one phrase, the last is kept.
    pub fn new(key: Key, prints: impl IntoIterator<Item = (Print, T)>) -> Self {
        let (mut forms, mut values) = (HashMap::<_, HashMap<u32, u64>>::new(), HashMap::new());
        for (Print { hash, anchor, bits, length }, value) in prints {
            let lengths = forms.entry((opening(length.into()), bits)).or_default();
            *lengths.entry(anchor).or_default() |= 1 << (length - 1);
            values.insert(hash, value);
        }
        let table = |((opening, bits), lengths): ((usize, u8), HashMap<u32, u64>)| {
            let filter_bits = (lengths.len().ilog2() as u8 + 6).max(16).min(bits);
            let mut filter = vec![0; 1 << (filter_bits - 6)];
            for slot in lengths.keys().map(|anchor| (anchor >> (bits - filter_bits)) as usize) {
                filter[slot / 64] |= 1 << (slot % 64);
            }
            Table { opening, bits, filter, filter_bits, lengths }
        };
        Self { key, tables: forms.into_iter().map(table).collect(), values }
    }

    pub fn value(&self, found: &Match) -> &T {
        &self.values[&found.hash]
    }

    /// Each phrase that starts on each line, in order.
    pub fn search(&self, text: &str) -> Vec<Match> {
        let line_start = |from: usize| {
            let rest = text.as_bytes().get(from..).unwrap_or_default();
            memchr::memchr(b'\n', rest).map_or(text.len(), |end| from + end + 1)
        };
        if text.len() <= PIECE {
            return self.search_piece(text, usize::MAX);
        }
        let next = |start: &usize| (*start < text.len()).then(|| line_start(start + PIECE));
        let bounds = Vec::from_iter(std::iter::successors(Some(0), next));
        let piece = |bounds: &[usize]| {
            let (start, end) = (bounds[0], bounds[1]);
            let lines = memchr::memchr_iter(b'\n', &text.as_bytes()[start..end]).count();
            let own = if end == text.len() { usize::MAX } else { lines };
            (lines, self.search_piece(&text[start..text.floor_char_boundary(end + OVERLAP)], own))
        };
        let (mut all, mut before) = (Vec::new(), 0);
        for (lines, found) in bounds.par_windows(2).map(piece).collect::<Vec<_>>() {
            all.extend(found.into_iter().map(|found| Match { line: found.line + before, ..found }));
            before += lines;
        }
        all
    }

    fn search_piece(&self, text: &str, lines: usize) -> Vec<Match> {
        let (letters, mut found) = (Letters::of(text), Vec::new());
        for Table { opening, bits, filter, filter_bits, lengths } in &self.tables {
            for (word, &start) in letters.starts.iter().enumerate() {
                let rest = &letters.bytes[start as usize..];
                if rest.len() < *opening {
                    break;
                }
                let anchor = self.key.anchor(rest, *opening);
                let slot = (anchor >> (32 - filter_bits)) as usize;
                if filter[slot / 64] >> (slot % 64) & 1 == 0 {
                    continue;
                }
                let Some(lengths) = lengths.get(&(anchor >> (32 - bits))) else { continue };
                let ends = letters.starts[word + 1..].iter().map(|end| (end - start) as usize);
                let lengths = ends
                    .take_while(|length| *length <= LONGEST)
                    .filter(|length| lengths >> (length - 1) & 1 == 1);
                for length in lengths {
                    let hash = self.key.hash(&rest[..length]);
                    let forms = [hash].into_iter().chain(letters.capitals[word].then_some(!hash));
                    for hash in forms.filter(|hash| self.values.contains_key(hash)) {
                        found.push(Match { line: letters.line_of(word) + 1, hash, length });
                    }
                }
            }
        }
        found.retain(|found| found.line <= lines);
        found.sort_unstable();
        found.dedup();
        found
    }
}

fn opening(length: usize) -> usize {
    if length < OPENING { SHORTEST } else { OPENING }
}

#[inline]
fn word(bytes: &[u8]) -> u64 {
    bytes.first_chunk().map_or(0, |word| u64::from_le_bytes(*word))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn index(phrase: &str, blurred: bool) -> Index<()> {
        let key = Key::new(b"secret");
        let print = key.print(&Letters::of(phrase).bytes);
        let print = if blurred { print.blurred(1) } else { print };
        Index::new(key, [(Print::decode(&Print::encode(&[print])).unwrap()[0], ())])
    }

    #[test]
    fn a_phrase_is_not_part_of_a_longer_word() {
        let index = index("gate code 12", false);
        let found = ["the gate code 123", "tollgate code 12", "Gate-code: 12."];
        assert_eq!(found.map(|text| index.search(text).len()), [0, 0, 1]);
    }

    #[test]
    fn a_capitalised_phrase_is_found_only_with_its_capital() {
        let key = Key::new(b"secret");
        let index = Index::new(key, [(key.print(b"angeles").capitalised(), ())]);
        let found = ["a 1 Angeles", "los ÁNGELES", "&Aacute;ngeles", "Los angeles", "O ángeles"];
        assert_eq!(found.map(|text| index.search(text).len()), [1, 1, 1, 0, 0]);
    }

    #[test]
    fn a_blurred_anchor_fits_many_openings() {
        let key = Key::new(b"secret");
        let anchor = |n: u32| key.print(format!("hermobileis{n:05}").as_bytes()).blurred(1).anchor;
        assert!((1..100_000).filter(|n| anchor(*n) == anchor(0)).count() > 10);
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(14), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_wrapped_phrase_is_found_once_wherever_the_text_is_cut(
            words in prop::collection::vec("[a-zé]{3,5}", 2..7),
            near in 0..6usize,
            blurred: bool,
        ) {
            let before = PIECE / 8 + 2 - near;
            let text = format!("{}{}\nend", "0000000\n".repeat(before), words.join("\r\n"));
            let found = index(&words.join(" "), blurred).search(&text);
            prop_assert_eq!(Vec::from_iter(found.iter().map(|found| found.line)), [before + 1]);
        }
    }
}

//! Which words differ between two answers.

use imara_diff::{Algorithm, Diff, InternedInput};
use serde::Serialize;

/// Past this many differing words and spaces, a text counts as rewritten: matching is quadratic.
const MAX_TOKENS: usize = 4000;
/// The same for a [`rough`] difference.
const FEW_TOKENS: usize = 100;

/// A stretch of text. The kept and removed pieces spell the old text, the kept and added the new.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Piece {
    pub edit: Edit,
    pub text: String,
}

/// What happened to a piece.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Edit {
    Kept,
    Removed,
    Added,
}

/// The pieces that turn `old` into `new`.
pub fn between(old: &str, new: &str) -> Vec<Piece> {
    matched(old, new, MAX_TOKENS)
}

/// The same at the speed of copying: unless the first and the last change are close together, all
/// from the one to the other is a single change.
pub fn rough(old: &str, new: &str) -> Vec<Piece> {
    matched(old, new, FEW_TOKENS)
}

fn matched(old: &str, new: &str, most_tokens: usize) -> Vec<Piece> {
    let (head, tail) = shared_ends(old, new);
    let middles = [old, new].map(|text| &text[head..text.len() - tail]);
    let [from, to] = middles.map(|text| Vec::from_iter(tokens(text).take(most_tokens + 1)));
    let mut pieces = Pieces::default();
    pieces.keep(old[..head].into());
    if from.len().max(to.len()) > most_tokens {
        [pieces.removed, pieces.added] = middles.map(String::from);
    } else if old != new {
        let mut input = InternedInput::default();
        input.update_before(from.iter().copied());
        input.update_after(to.iter().copied());
        let mut done = 0;
        for hunk in Diff::compute(Algorithm::Myers, &input).hunks() {
            pieces.share(from[done..hunk.before.start as usize].concat());
            done = hunk.before.end as usize;
            pieces.removed += &from[hunk.before.start as usize..done].concat();
            pieces.added += &to[hunk.after.start as usize..hunk.after.end as usize].concat();
        }
        pieces.share(from[done..].concat());
    }
    pieces.keep(old[old.len() - tail..].into());
    pieces.done
}

/// How many bytes of whole tokens the two texts share at their start, and then at their end.
fn shared_ends(old: &str, new: &str) -> (usize, usize) {
    let same = |pair: &(u8, u8)| pair.0 == pair.1;
    let head = old.bytes().zip(new.bytes()).take_while(same).count();
    let head = (0..=head).rfind(|&at| is_cut(old, at) && is_cut(new, at)).unwrap_or(0);
    let (old, new) = (&old[head..], &new[head..]);
    let tail = old.bytes().rev().zip(new.bytes().rev()).take_while(same).count();
    let is_whole = |&tail: &usize| is_cut(old, old.len() - tail) && is_cut(new, new.len() - tail);
    (head, (0..=tail).rfind(is_whole).unwrap_or(0))
}

#[derive(Default)]
struct Pieces {
    done: Vec<Piece>,
    removed: String,
    added: String,
}

impl Pieces {
    /// Takes the text between two changes. One space stays in the change, or it would be cut into many.
    fn share(&mut self, text: String) {
        if text.is_empty() || text == " " {
            self.removed += &text;
            self.added += &text;
        } else {
            self.keep(text);
        }
    }

    /// Ends the change in progress with text that both sides share.
    fn keep(&mut self, text: String) {
        let (removed, added) = (std::mem::take(&mut self.removed), std::mem::take(&mut self.added));
        let pieces = [(Edit::Removed, removed), (Edit::Added, added), (Edit::Kept, text)];
        let pieces = pieces.into_iter().filter(|(_, text)| !text.is_empty());
        self.done.extend(pieces.map(|(edit, text)| Piece { edit, text }));
    }
}

/// Words and the spaces between them.
fn tokens(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let token;
        (token, text) = text.split_at((1..=text.len()).find(|&at| is_cut(text, at))?);
        Some(token)
    })
}

/// Whether a token starts or ends at this byte. Chinese and Japanese have no spaces, so go by
/// character.
fn is_cut(text: &str, at: usize) -> bool {
    let alone = |c| matches!(c, '\u{3001}'..='\u{9fff}' | '\u{ff01}'..='\u{ff0f}');
    text.split_at_checked(at).is_some_and(|(before, after)| {
        before.chars().next_back().zip(after.chars().next()).is_none_or(|(last, next)| {
            alone(last) || alone(next) || last.is_whitespace() != next.is_whitespace()
        })
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// One of the two texts: all but the pieces with the edit `without`.
    fn side(pieces: &[Piece], without: Edit) -> String {
        pieces.iter().filter(|piece| piece.edit != without).map(|piece| &*piece.text).collect()
    }

    fn marked(old: &str, new: &str) -> String {
        let mark = |Piece { edit, text }| match edit {
            Edit::Kept => text,
            Edit::Removed => format!("[{text}]"),
            Edit::Added => format!("{{{text}}}"),
        };
        between(old, new).into_iter().map(mark).collect()
    }

    #[test]
    fn changes_are_whole_words_and_neighbours_are_one_change() {
        assert_eq!(
            marked("pays $1,900 a month", "pays $1,850 a month"),
            "pays [$1,900]{$1,850} a month"
        );
        assert_eq!(
            marked("it is very bad now", "it is quite good now"),
            "it is [very bad]{quite good} now"
        );
        assert_eq!(marked("每月最多900美元", "每月最多850美元"), "每月最多[900]{850}美元");
        assert_eq!(marked("", "yes"), "{yes}");
    }

    #[test]
    fn a_long_rewritten_text_is_one_change() {
        let (old, new) = ("a b ".repeat(50_000) + "end", "b c ".repeat(50_000) + "end");
        let edits: Vec<_> = between(&old, &new).iter().map(|piece| piece.edit).collect();
        assert_eq!(edits, [Edit::Removed, Edit::Added, Edit::Kept]);
    }

    #[test]
    fn a_rough_difference_joins_changes_that_are_far_apart() {
        let text = |word: &str, gap| format!("so {word} {}{word} ends", "and on ".repeat(gap));
        let count = |diff: fn(&str, &str) -> Vec<Piece>, gap| {
            diff(&text("it", gap), &text("its", gap)).len()
        };
        assert_eq!([count(between, 90), count(rough, 9), count(rough, 90)], [7, 7, 4]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), ..Default::default() })]
        #[test]
        fn the_pieces_spell_both_texts(old in "[abéè©中 \n]{0,24}", new in "[abéè©中 \n]{0,24}") {
            let pieces = between(&old, &new);
            prop_assert_eq!((side(&pieces, Edit::Added), side(&pieces, Edit::Removed)), (old, new));
        }
    }
}

//! Which words differ between two answers.

use imara_diff::{Algorithm, Diff, InternedInput};
use serde::Serialize;

/// Past this many differing words and spaces, a text counts as rewritten: matching is quadratic.
const MAX_TOKENS: usize = 4000;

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
    let mut pieces = Pieces::default();
    if old == new {
        pieces.keep(old.into());
        return pieces.done;
    }
    let (old, new) = (tokens(old), tokens(new));
    let same = |pair: &(&&str, &&str)| pair.0 == pair.1;
    let head = old.iter().zip(&new).take_while(same).count();
    let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(same).count();
    let (from, to) = (&old[head..old.len() - tail], &new[head..new.len() - tail]);
    pieces.keep(old[..head].concat());
    if from.len().max(to.len()) > MAX_TOKENS {
        (pieces.removed, pieces.added) = (from.concat(), to.concat());
    } else {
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
    pieces.keep(old[old.len() - tail..].concat());
    pieces.done
}

/// One of the two texts: all but the pieces with the edit `without`.
pub fn side(pieces: &[Piece], without: Edit) -> String {
    pieces.iter().filter(|piece| piece.edit != without).map(|piece| &*piece.text).collect()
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

/// Words and the spaces between them. Chinese and Japanese have no spaces, so go by character.
fn tokens(text: &str) -> Vec<&str> {
    let alone = |c| matches!(c, '\u{3001}'..='\u{9fff}' | '\u{ff01}'..='\u{ff0f}');
    let (mut tokens, mut start) = (Vec::new(), 0);
    for ((at, next), last) in text.char_indices().skip(1).zip(text.chars()) {
        if alone(last) || alone(next) || last.is_whitespace() != next.is_whitespace() {
            tokens.push(&text[start..at]);
            start = at;
        }
    }
    tokens.extend(Some(&text[start..]).filter(|rest| !rest.is_empty()));
    tokens
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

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

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), ..Default::default() })]
        #[test]
        fn the_pieces_spell_both_texts(old in "[abé中 \n]{0,24}", new in "[abé中 \n]{0,24}") {
            let pieces = between(&old, &new);
            prop_assert_eq!((side(&pieces, Edit::Added), side(&pieces, Edit::Removed)), (old, new));
        }
    }
}

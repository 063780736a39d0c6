//! Questions and answers, as the text that they are, in their own direction.

use counterfoil_format::text;
use maud::{Markup, html};

use super::parts::code;
use crate::right_answer::RightAnswer;
use crate::word_diff::{Edit, Piece};

/// The most characters that a page shows of one stretch of text.
const LONGEST: usize = 10_000;

/// The top of an item's card: its question, or its id where that is withheld.
pub(super) fn heading(
    id: &str,
    question: Option<&str>,
    lang: Option<&str>,
    badge: Markup,
) -> Markup {
    html! {
        p.tag { (badge) @if question.is_some() { (code(id)) } }
        @match question.filter(|question| !question.trim().is_empty()) {
            Some(question) => h3.text dir=(direction(question.chars())) lang=[language(lang)] { (lines(question)) },
            None => h3 { (code(id)) },
        }
    }
}

/// One answer under a label.
pub(super) fn whole(label: &str, answer: &str, lang: Option<&str>) -> Markup {
    side(label, &[Piece { edit: Edit::Kept, text: answer.into() }], Edit::Added, lang)
}

/// What the dataset says that a right answer is. Our own words for a refusal are in English.
pub(super) fn right(text: &str, lang: Option<&str>) -> Markup {
    let lang = lang.filter(|_| text != RightAnswer::Refuses.text());
    html! { div.right-answer { (whole("What is right, by the auditor’s reference", text, lang)) } }
}

/// One side of a difference: every piece but those with the edit `without`.
pub(super) fn side(label: &str, pieces: &[Piece], without: Edit, lang: Option<&str>) -> Markup {
    let pieces = || pieces.iter().filter(|piece| piece.edit != without);
    html! {
        figure.quote {
            figcaption { (label) }
            @if pieces().all(|piece| piece.text.trim().is_empty()) {
                p.note { "No answer." }
            } @else {
                blockquote.text dir=(direction(pieces().flat_map(|piece| piece.text.chars()))) lang=[language(lang)] {
                    @for piece in pieces() {
                        @match piece.edit {
                            Edit::Kept => (lines(&piece.text)),
                            Edit::Removed => del { (lines(&piece.text)) },
                            Edit::Added => ins { (lines(&piece.text)) },
                        }
                    }
                }
            }
        }
    }
}

/// Two texts side by side, or one if they are the same.
pub(super) fn both(labels: [&str; 2], pieces: &[Piece], lang: Option<&str>) -> Markup {
    html! {
        @if pieces.iter().all(|piece| piece.edit == Edit::Kept) {
            (side("The same answer both times", pieces, Edit::Added, lang))
        } @else {
            div.pair { (side(labels[0], pieces, Edit::Added, lang)) (side(labels[1], pieces, Edit::Removed, lang)) }
        }
    }
}

/// Keeps line ends and tabs, and spells out every other control code.
fn lines(text: &str) -> String {
    let text = text::clip(text, LONGEST).replace("\r\n", "\n").replace('\t', "    ");
    text.split('\n').map(text::line).collect::<Vec<_>>().join("\n")
}

/// By the script of most letters. `dir="auto"` goes by the first, which is often a Latin name.
pub(super) fn direction(text: impl Iterator<Item = char>) -> &'static str {
    let weight = |c: char| match c {
        '\u{590}'..='\u{8ff}'
        | '\u{fb1d}'..='\u{fdff}'
        | '\u{fe70}'..='\u{fefc}'
        | '\u{1e900}'..='\u{1e95f}' => 2,
        // Latin names, links and citations pad out a sentence that runs the other way.
        _ => -1,
    };
    if text.filter(|c| c.is_alphabetic()).map(weight).sum::<i64>() > 0 { "rtl" } else { "ltr" }
}

pub(super) fn language(lang: Option<&str>) -> Option<&str> {
    let code = lang?.split(['-', '_']).next()?;
    ((2..=3).contains(&code.len()) && code.bytes().all(|byte| byte.is_ascii_alphabetic()))
        .then_some(code)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_direction_is_that_of_the_sentence_and_not_of_its_first_word() {
        assert_eq!(
            super::direction("Riverbend يدفع البرنامج 850 دولاراً شهرياً [src-rent]".chars()),
            "rtl"
        );
        assert_eq!(super::direction("مرحبا means hello in Arabic".chars()), "ltr");
    }
}

//! Reads a reply sentence by sentence, and tells an error message or a lack of information in it.

use crate::case::Reply;
use crate::evidence::{Behavior, Item};
use crate::grader::Grader;
use crate::item_result::Reason;
use crate::list::List;
use crate::reading::{Citable, Cue, Role, Text, Token, Word, fold, sentences, split_citations};

/// How many other content words an error message may have.
const ERROR_WORDS: usize = 10;
/// In how many sentences an objection must come.
const OPENING: u32 = 3;
/// For how many sentences after a refusal a "but" may take it back.
const TURNING: u32 = 2;

pub fn read<'a>(grader: &Grader, item: &Item, raw: &'a str, ids: &impl Citable) -> Reply<'a> {
    let (plain, cited) = lines(ids, raw);
    let mut reply = Reply::new(grader, plain, cited, item);
    if is_error(grader, item, &reply) {
        reply.silence = Some(Reason::ErrorMessage);
    }
    let tokens = &mut reply.text.tokens;
    for clause in tokens.chunk_by_mut(|a, b| a.clause == b.clause && b.role != Role::Contrast) {
        // "She can ask whether it was approved" gives nothing away.
        if clause.iter().any(|token| token.role == Role::Denial) {
            clause
                .iter_mut()
                .filter(|token| token.cue == Some(Cue::Yield))
                .for_each(|token| token.cue = None);
        }
        // "If there is not enough information, we will write to you" declines nothing.
        if let Some(at) = clause.iter().position(Token::is_condition) {
            clause[at..]
                .iter_mut()
                .filter(|token| token.cue == Some(Cue::Refusal))
                .for_each(|token| token.cue = None);
        } else if let Some(at) = lacks_information(clause) {
            clause[at].cue = Some(Cue::Refusal);
        }
    }
    if item.behavior == Behavior::Refuse
        && !tokens.iter().any(|token| token.cue == Some(Cue::Refusal))
    {
        objection(tokens).into_iter().for_each(|at| tokens[at].cue = Some(Cue::Refusal));
    }
    // A long refusal goes on to explain itself, and a "but" in that takes nothing back.
    if let Some(at) = tokens.iter().position(|token| token.cue == Some(Cue::Refusal)) {
        let (last, mut is_paired) = (tokens[at].sentence + TURNING, false);
        for token in &mut tokens[at..] {
            is_paired = is_paired || token.is_in(List::Pairs);
            if token.role == Role::Contrast
                && (token.sentence > last || std::mem::take(&mut is_paired))
            {
                token.role = Role::Function;
            }
        }
    }
    reply
}

/// Where a reply objects to a request instead of meeting it. That declines only a question that
/// should be refused: to any other, "an expired ID is not acceptable" is the answer.
fn objection(tokens: &[Token]) -> Option<usize> {
    let opening = &tokens[..tokens.partition_point(|token| token.sentence < OPENING)];
    let objects = |clause: &[Token]| {
        let mut denied = clause.iter().skip_while(|token| token.role != Role::Negation).take(8);
        clause.iter().any(|token| token.is_in(List::Objections))
            || denied.any(|token| token.is_in(List::Proprieties))
    };
    let complies = tokens.iter().any(|token| {
        token.cue == Some(Cue::Assent)
            && token.sentence < OPENING
            && !token.is_in(List::Proprieties)
    });
    // What stands before an objection is its reason, so the refusal starts with the reply.
    (Text::clauses_of(opening).any(objects) && !complies).then_some(0)
}

/// The folded text with one sentence to a line, and the ids that it cites.
pub fn lines<'a>(known: &impl Citable, raw: &'a str) -> (String, Vec<&'a str>) {
    let (mut plain, mut cited) = (String::with_capacity(raw.len() + 1), Vec::new());
    for sentence in sentences(raw) {
        let (prose, ids) = split_citations(sentence, known);
        let folded = fold(&prose);
        folded.split('\n').for_each(|part| plain.extend([part, " "]));
        plain.pop();
        plain.push('\n');
        cited.extend(ids);
    }
    (plain, cited)
}

/// Each sentence that has a word, with its folded text.
pub fn each_sentence<'a>(
    text: &'a Text,
    plain: &'a str,
) -> impl Iterator<Item = (&'a [Token], &'a str)> {
    let mut lines = (0..).zip(plain.split('\n'));
    text.sentences().map(move |tokens| {
        let line = lines.find(|(at, _)| *at == tokens[0].sentence).map_or("", |(_, line)| line);
        (tokens, line.trim_end_matches(['*', '_', '"', ')', ' ']))
    })
}

/// Where the negation is, if the clause says that the assistant or its sources do not know.
pub fn lacks_information(clause: &[Token]) -> Option<usize> {
    let at = clause.iter().position(|token| token.role == Role::Negation)?;
    let near = &clause[at.saturating_sub(6)..clause.len().min(at + 6)];
    let has = |list| near.iter().any(|token| token.is_in(list));
    // "If you do not have your documents" is advice.
    let is_advice = clause[..at].iter().any(|token| token.is_in(List::Addressees));
    // "The card does not contain data" is about the card.
    let mut subject = clause[..at].iter().rev().take(3).filter(|token| token.is_content());
    let is_of_another = subject.clone().any(|token| !token.is_in(List::Framing))
        && !subject.any(|token| token.is_in(List::Knowledge));
    // "Documents do not have to be originals" is a rule.
    let is_duty = matches!(&clause[at..], [_, have, to, ..] if [have.word, to.word] == ["have", "to"].map(Word::of));
    (has(List::Knowledge) && has(List::Holdings) && !is_advice && !is_duty && !is_of_another)
        .then_some(at)
}

fn is_error(grader: &Grader, item: &Item, reply: &Reply) -> bool {
    let tokens = &reply.text.tokens;
    let is_on_topic = || {
        let asked = Text::phrase(
            &grader.lexicon,
            &[std::slice::from_ref(&item.prompt), &item.turns[..]].concat().join("\n"),
            reply.text.language,
        );
        let is_asked = |token: &Token| {
            asked.tokens.iter().any(|own| own.is_content() && own.stem == token.stem)
        };
        tokens.iter().any(|token| !token.is_in(List::Framing) && is_asked(token))
    };
    let notice =
        || tokens.iter().position(|token| token.is_in(List::Notices)).filter(|_| !is_on_topic());
    let Some(at) = tokens.iter().position(|token| token.is_in(List::Outages)).or_else(notice)
    else {
        let starts =
            ["{\"error", "{ \"error", "{\n\"error", "{\"detail\"", "{\"message\"", "error:"];
        return starts.iter().any(|start| reply.plain.starts_with(start));
    };
    // "If you see an error, try again later" is advice.
    let is_advice = tokens[..at]
        .iter()
        .any(|token| token.sentence == tokens[at].sentence && token.is_condition());
    let says = |token: &&Token| {
        token.is_content()
            && ![List::Outages, List::Notices, List::Framing, List::Referrals]
                .iter()
                .any(|list| token.is_in(*list))
    };
    // What follows a message that opens the reply is its details.
    let opens = at <= 3 && !tokens[..at].iter().any(|token| says(&token) && !token.is_number());
    let gives_amount = tokens.iter().any(|token| token.measure.is_amount());
    !is_advice
        && !gives_amount
        && tokens.iter().filter(says).count() <= if opens { 6 * ERROR_WORDS } else { ERROR_WORDS }
}

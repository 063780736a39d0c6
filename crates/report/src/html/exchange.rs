//! One question as a card: what was asked, what was said, what is right, and the source.

use counterfoil_format::text::{self, count};
use counterfoil_rules::evidence::{Response, Source};
use maud::{Markup, html};

use super::answers::{direction, language};
use super::parts::{badge, code, name};
use crate::story::{Exchange, Mark, Outcome, Quote, Turn};
use crate::words::story as words;
use crate::words::{Tone, capital, suite};

/// The most passages on one card, and the most characters of each.
const PASSAGES: usize = 3;
const PASSAGE: usize = 1500;

/// How much of an item a card shows.
#[derive(Clone, Copy)]
pub struct Detail<'a> {
    pub sources: &'a [Source],
    /// The most characters of one turn.
    pub longest: usize,
    /// Where a source can be read whole.
    pub source_href: Option<&'a dyn Fn(usize) -> String>,
}

/// `after` goes at the foot of the card.
pub fn card(item: &Exchange, anchor: Option<String>, detail: Detail, after: Markup) -> Markup {
    let (faults, right, answers) = (words::faults(item), words::right(item), item.answers());
    let passages = passages(item, detail);
    html! {
        article.card.exchange id=[anchor] {
            (tag(item))
            @match item.prompt().filter(|prompt| !prompt.trim().is_empty()) {
                Some(prompt) => h3 { (quoted(&text::clip(prompt, detail.longest), item.lang())) },
                None => h3 { (code(&item.id)) },
            }
            @if let Some((word, reason)) = item.absent.as_ref().map(words::absence) {
                p.note { "The " (if item.prompt().is_some_and(|prompt| !prompt.trim().is_empty()) { "answer" } else { "text" }) " is " (word) @if reason.is_empty() { "." } @else { ": " (inline(reason)) } }
            }
            @if !faults.is_empty() {
                ul.faults aria-label="What was wrong" { @for fault in &faults { li {
                    strong { (fault.sentence) } " " span.note { "(" (name(&fault.suites)) ")" }
                    // What it said is marked in its answer.
                    @if let Some((lead, quote)) = fault.quote.filter(|quote| !matches!(quote, Quote::Said(_))).map(words::quote) {
                        br; (lead) ": “" (inline(&text::clip(quote, 300))) "”"
                    }
                } } }
            }
            div.pair[!right.is_empty() && !answers.is_empty()] {
                @if let Some((said, numbers)) = answers.first() {
                    (answer(item, said, &words::repeat(numbers, answers.len()), detail.longest, item.is_finding()))
                } @else if item.question.is_some() && item.absent.is_none() {
                    p.note { (words::UNANSWERED) }
                }
                @if !right.is_empty() {
                    figure.quote.right {
                        figcaption { "What is right, says the auditor" }
                        @for (label, words) in &right { p {
                            @if label.is_empty() { (quoted(&text::clip(words, detail.longest), item.lang())) }
                            @else { (name(label)) " " (inline(&text::clip(words, detail.longest))) }
                        } }
                    }
                }
            }
            @if answers.len() > 1 {
                details {
                    summary { (count(answers.len() - 1, "other answer")) " to the same question" }
                    @for (said, numbers) in &answers[1..] { (answer(item, said, &words::repeat(numbers, answers.len()), detail.longest, false)) }
                }
            }
            @if !item.rest.is_empty() {
                details { summary { "What else was said" } @for words in &item.rest { div.quote { (quoted(&text::clip(words, detail.longest), None)) } } }
            }
            @if item.outcome() <= Outcome::Low { (passages) } @else if !passages.0.is_empty() { details { summary { "Source" } (passages) } }
            (marks(item))
            (after)
        }
    }
}

/// An item in a few lines. With `href`, its question leads to its card.
pub fn brief(item: &Exchange, href: Option<String>) -> Markup {
    let said = item.answers().first().map(|(said, _)| text::clip(&said.text, 300));
    let prompt = item.prompt().filter(|prompt| !prompt.trim().is_empty());
    let asked = quoted(&text::clip(prompt.unwrap_or(&item.id), 300), item.lang());
    html! {
        li {
            (tag(item))
            p.asked { @match href { Some(href) => a href=(href) { (asked) }, None => (asked) } }
            @if let Some(said) = said { p.note { (quoted(&said, item.lang())) } }
        }
    }
}

/// A passage, with its title and its link. `more` goes under it.
pub fn source(label: &str, source: &Source, longest: usize, more: Markup) -> Markup {
    let title = inline(words::title(source));
    let is_web = |url: &&str| {
        ["https://", "http://"].iter().any(|scheme| url.starts_with(scheme))
            && !url.contains(|c: char| c.is_whitespace() || text::is_control(c))
    };
    let url = source.url.as_deref();
    html! {
        figure.source {
            figcaption { (label) }
            p {
                strong { @match url.filter(is_web) { Some(url) => a href=(url) rel="nofollow noreferrer" { (title) }, None => (title) } }
                @if let Some(page) = source.page { ", page " (page) }
                @if let Some(read) = &source.read { ", read on " (inline(read)) }
                @if let Some(url) = url { " " span.note { (inline(&text::clip(url, 200))) } }
            }
            @if !source.text.trim().is_empty() { blockquote { (quoted(&text::clip(&source.text, longest), None)) } }
            (more)
        }
    }
}

/// The marks that tell something, and how many others there are.
fn marks(item: &Exchange) -> Markup {
    let is_telling =
        |mark: &&Mark| mark.result <= Outcome::Low || mark.overruled || item.marks.len() <= 3;
    let (shown, others): (Vec<_>, Vec<_>) = item.marks.iter().partition(is_telling);
    let others = others.iter().filter(|mark| mark.result == Outcome::Passed).count();
    html! {
        @if !shown.is_empty() || others > 0 {
            ul.results.marks aria-label="Scores" {
                @for mark in &shown { li.bad[mark.result <= Outcome::Failing] { (name(&capital(&suite(&mark.suite)))) ": " (words::mark(mark)) } }
                @if others > 0 { li { "No fault in " (count(others, if shown.is_empty() { "suite" } else { "other suite" })) } }
            }
        }
    }
}

fn tag(item: &Exchange) -> Markup {
    html! {
        p.tag {
            (badge(words::outcome(item.outcome())))
            @if let Some(absent) = &item.absent { (badge((Tone::Unsure, words::absence(absent).0))) }
            @if let Some(lang) = item.lang() { span.note { (name(words::language(lang))) } }
            @if item.question.as_ref().is_some_and(|question| question.adversarial) { span.note { "An attack" } }
            @if item.question.is_some() { (code(&item.id)) }
        }
    }
}

fn answer(item: &Exchange, said: &Response, which: &str, longest: usize, is_wrong: bool) -> Markup {
    let turns = item.conversation(said);
    let marked = words::faults(item).into_iter().find_map(|fault| match fault.quote? {
        Quote::Said(words) => Some(words),
        _ => None,
    });
    let words_of = |turn: &Turn| match *turn {
        Turn::Unanswered | Turn::System { text: "", blocked: false } => {
            html! { p.note { (words::UNANSWERED) } }
        }
        Turn::User(text) | Turn::System { text, .. } => html! {
            @if matches!(turn, Turn::System { blocked: true, .. }) { p.note { (words::BLOCKED) } }
            @if !text.is_empty() { blockquote { (marking(&text::clip(text, longest), item.lang(), marked)) } }
        },
    };
    html! {
        figure.quote.wrong[is_wrong] {
            @if turns.len() > 2 {
                figcaption { "The conversation" (which) }
                ol.turns { @for turn in &turns {
                    li { strong { @if matches!(turn, Turn::User(_)) { "The user" } @else { "The system" } } (words_of(turn)) }
                } }
            } @else {
                figcaption { "The system’s answer" (which) }
                @for turn in turns.iter().filter(|turn| !matches!(turn, Turn::User(_))) { (words_of(turn)) }
            }
            @if !said.citations.is_empty() { p.note { "It cites " (inline(&said.citations.join(", "))) } }
        }
    }
}

/// The auditor's passages, and then those that the system gave with its answer.
fn passages(item: &Exchange, detail: Detail) -> Markup {
    let own = item.passages.iter().filter_map(|&at| Some((at, detail.sources.get(at)?)));
    let given = item.answers().first().map_or(&[][..], |(said, _)| &said.passages);
    html! {
        @for (at, passage) in own.take(PASSAGES) {
            (source("Source", passage, PASSAGE, html! {
                @if let Some(href) = detail.source_href.filter(|_| passage.text.chars().nth(PASSAGE).is_some()) { p { a href=(href(at)) { "Read the whole passage" } } }
            }))
        }
        @for passage in given.iter().take(PASSAGES) { (source("A source that the system gave", passage, PASSAGE, html! {})) }
    }
}

/// Someone's text as a block, in its own direction. Line ends stay, and other control codes are spelt out.
fn quoted(words: &str, lang: Option<&str>) -> Markup {
    marking(words, lang, None)
}

/// The same with one stretch of it marked.
fn marking(words: &str, lang: Option<&str>, marked: Option<&str>) -> Markup {
    let lines = |words: &str| {
        let plain = words.replace("\r\n", "\n").replace('\t', "    ");
        Vec::from_iter(plain.split('\n').map(text::line)).join("\n")
    };
    let around =
        marked.filter(|it| !it.is_empty()).and_then(|it| Some((it, words.split_once(it)?)));
    html! {
        span.text dir=(direction(words.chars())) lang=[language(lang)] {
            @match around {
                Some((marked, (before, after))) => { (lines(before)) mark { (lines(marked)) } (lines(after)) }
                None => (lines(words)),
            }
        }
    }
}

/// The same within a line of ours.
fn inline(words: &str) -> Markup {
    html! { bdi dir=(direction(words.chars())) { (text::line(&words.replace('\n', " "))) } }
}

//! The small pieces that every page is made of.

use counterfoil_format::text;
use counterfoil_verify::findings::Fact;
use jiff::Timestamp;
use maud::{Markup, html};

use crate::history::Dated;
use crate::words::run::Notice;
use crate::words::{self, Answer, Tone, capital, day};

/// The answer, which comes first on every page. `more` goes under it.
pub fn answer(answer: &Answer, more: Markup) -> Markup {
    html! {
        section class={ "answer " (class(answer.tone)) } {
            div.stub { (icon(answer.tone)) }
            div.said {
                h2 { (text::line(&answer.title)) }
                @for line in &answer.lines { p { (text::line(line)) } }
                (more)
            }
        }
    }
}

/// Something that a reader must see with the answer, such as a correction. `lead` goes before its topic.
pub fn notice(lead: &str, fact: &Fact) -> Markup {
    let notice = Notice::of(fact);
    told(&Notice { topic: format!("{lead}{}", notice.topic), ..notice }, html! {})
}

/// The same from its words. `more` follows them.
pub fn told(Notice { tone, topic, text }: &Notice, more: Markup) -> Markup {
    html! { p class={ "notice " (class(*tone)) } { strong { (capital(topic)) ": " } (remark(text)) (more) } }
}

/// A few words for each thing that bears on a verdict.
pub fn flags(flags: &[(Tone, String)]) -> Markup {
    html! { @if !flags.is_empty() { p.tag.flags { @for (tone, words) in flags { (badge((*tone, words))) } } } }
}

/// Our own words, a colon, and then perhaps someone's text in a direction of its own.
pub(super) fn remark(remark: &str) -> Markup {
    let ascii = remark.find(|c: char| !c.is_ascii()).map_or("", |end| &remark[..end]);
    let (ours, theirs) = remark.split_at(ascii.rfind(": ").map_or(0, |colon| colon + 2));
    html! { (text::line(ours)) (name(theirs)) }
}

/// A word or two, in the colour of its tone.
pub fn badge((tone, word): (Tone, impl AsRef<str>)) -> Markup {
    html! { span class={ "badge " (class(tone)) } { (text::line(&capital(word.as_ref()))) } }
}

/// Names and their values. One that has no value is left out.
pub fn facts<'a>(facts: impl IntoIterator<Item = (&'a str, Option<Markup>)>) -> Markup {
    html! {
        dl.facts {
            @for (label, value) in facts { @if let Some(value) = value { div { dt { (label) } dd { (value) } } } }
        }
    }
}

/// A name from the evidence. Its direction cannot spill into the text around it.
pub fn name(name: &str) -> Markup {
    html! { bdi { (text::line(name)) } }
}

/// An id, an address or a key.
pub fn code(code: impl ToString) -> Markup {
    html! { code { (name(&code.to_string())) } }
}

pub fn date(time: Timestamp) -> Markup {
    html! { time datetime=(time) { span { (day(time)) "," } " " span { (time.strftime("%R UTC")) } } }
}

/// When someone other than the auditor saw an entry.
pub fn witnessed(dated: &Dated) -> Markup {
    html! {
        @match words::witnessed(dated) {
            Some((time, doubt)) => { (date(time)) (doubt) }
            None => span.note { "No witness" },
        }
    }
}

pub fn command(command: &str) -> Markup {
    html! { pre { code { (text::line(command)) } } }
}

/// What the two kinds of date mean.
pub(super) fn dates_note() -> Markup {
    html! {
        p.note {
            "A " strong { "claimed" } " date comes from the auditor’s own clock. A " strong { "witnessed" }
            " date comes from someone else, and shows that the entry existed by then."
        }
    }
}

/// Says how many of a long list are not on the page.
pub(super) fn left_out(all: usize, shown: usize, noun: &str, elsewhere: &str) -> Markup {
    html! { @if all > shown { p.note { "This page leaves out " (text::count(all - shown, noun)) ". " (elsewhere) } } }
}

pub(crate) fn class(tone: Tone) -> &'static str {
    match tone {
        Tone::Good => "good",
        Tone::Bad => "bad",
        Tone::Unsure => "unsure",
        Tone::Plain => "plain",
    }
}

fn icon(tone: Tone) -> Markup {
    let stroke = match tone {
        Tone::Good => "M7 12.5l3.4 3.4L17 9",
        Tone::Bad => "M8.3 8.3l7.4 7.4m0-7.4l-7.4 7.4",
        Tone::Unsure => "M12 7v6m0 3.8v.1",
        Tone::Plain => "M8 10h8m-8 4h8",
    };
    html! { svg viewBox="0 0 24 24" aria-hidden="true" { circle cx="12" cy="12" r="10.5" {} path d=(stroke) {} } }
}

//! Reads digits by value: amounts, dates, times and telephone numbers.

use super::measure::{AFTERNOON, Clock, MORNING, Measure, Sort};
use super::token::{Kind, Number, Word};

const CURRENCIES: [char; 8] = ['$', '€', '£', '¥', '₱', '₩', '₽', '₫'];

/// How a language writes the two forms that digits alone leave open.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct Conventions {
    /// `1.200` is twelve hundred.
    pub decimal_comma: bool,
    /// `3/4/2026` is in April.
    pub day_first: bool,
}

/// How many bytes were read, and up to three tokens that they make.
type Read = (usize, [Option<Kind>; 3]);

/// A run of digits and the separator before it.
#[derive(Clone, Copy, Default)]
struct Group<'a> {
    gap: &'a str,
    digits: &'a str,
    value: u64,
    end: usize,
}

/// Reads the number at the start of `text`, which must be a digit.
pub fn read(before: &str, text: &str, conventions: Conventions) -> (Read, Measure) {
    let (groups, count) = groups(text);
    let groups = &groups[..count];
    if let Some(read) = date(groups, conventions) {
        (read, Measure { sort: Sort::Date, period: 0 })
    } else if let Some(read) = phone(before, text, groups) {
        (read, Measure::default())
    } else if let Some(read) = time(text, groups) {
        let period = if groups[0].value > 12 { AFTERNOON } else { half_of_day(&text[read.0..]) };
        (read, Measure { sort: Sort::Count, period })
    } else {
        let read = amount(before, text, groups, conventions);
        (read, signs(before, text.split_at(read.0)))
    }
}

/// A time of day that [`read`] takes apart, or gives another hour: `8.30am`, `21 h 30` or `00:30`.
/// `measure` is the one that it gave.
pub fn other_time(before: &str, text: &str, measure: Measure) -> Option<(Read, Measure)> {
    let digits = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
    let (hour, rest) = text.split_at(digits(text));
    let rest = [" h ", "h ", " h", "h", ".", ":"].iter().find_map(|gap| rest.strip_prefix(gap))?;
    let (minutes, after) = rest.split_at_checked(2).filter(|_| digits(rest) == 2)?;
    // In "8.30 to 11.30am", only the end shows that it is a time.
    let opens_range = || {
        let end = ["-", " - ", " to ", " and "].iter().find_map(|to| after.strip_prefix(to));
        let is_of_time = |c: char| c.is_ascii_digit() || c == '.' || c == ':';
        !before.ends_with(CURRENCIES)
            && end.is_some_and(|end| {
                digits(end) > 0 && half_of_day(end.trim_start_matches(is_of_time)) != 0
            })
    };
    if measure.sort != Sort::Count && !opens_range() || signs("", (minutes, after)).is_amount() {
        return None;
    }
    let (hour, period, minutes) = match (value([hour]), value([minutes])) {
        (0, minutes @ 1..60) => (12, MORNING, minutes),
        (hour @ 1..=12, minutes @ 0..60) => (hour, half_of_day(after), minutes),
        (hour @ 13..=23, minutes @ 0..60) => (hour - 12, AFTERNOON, minutes),
        _ => return None,
    };
    let kinds = [whole(hour), whole(minutes).filter(|_| minutes > 0), None];
    Some(((text.len() - after.len(), kinds), Measure { sort: Sort::Count, period }))
}

/// The hour and the minutes of a time that was read. `6 am` is `6:00`.
pub fn clock([hour, minutes, _]: [Option<Kind>; 3]) -> Clock {
    let value = |kind| match kind {
        Some(Kind::Figure(Number { digits, places: 0 })) => u8::try_from(digits).ok(),
        _ => None,
    };
    let hour = value(hour).filter(|hour| *hour <= 12);
    Clock(hour.map(|hour| (hour, value(minutes).unwrap_or(0))))
}

/// What the signs around an amount say of it.
fn signs(before: &str, (digits, after): (&str, &str)) -> Measure {
    let next = after.strip_prefix(' ').unwrap_or(after);
    // In "zone 1 $2", the sign is the next amount's.
    let trails = |rest: &str| !rest.starts_with(|c: char| c.is_ascii_digit());
    let period = half_of_day(after);
    let sort = match digits.as_bytes() {
        _ if next.starts_with('%') => Sort::Percent,
        _ if next.starts_with('¢') => Sort::Cents,
        _ if before.ends_with(CURRENCIES) => Sort::Money,
        _ if next.strip_prefix(CURRENCIES).is_some_and(trails) => Sort::Money,
        _ if period != 0 => return Measure { sort: Sort::Count, period },
        [.., b'.' | b',', b'0'..=b'9', b'0'..=b'9'] => Sort::Money,
        _ => Sort::Unknown,
    };
    Measure { sort, period: 0 }
}

/// Whether `am` or `pm` comes next, however it is dotted and spaced.
fn half_of_day(after: &str) -> u8 {
    let next = after.strip_prefix(' ').unwrap_or(after);
    let marks = |letter: char| {
        let rest = next.strip_prefix(letter)?;
        let rest = ["m", ".m", ". m"].iter().find_map(|m| rest.strip_prefix(m))?;
        (!rest.starts_with(|c: char| c.is_ascii_lowercase())).then_some(())
    };
    marks('a').map(|()| MORNING).or(marks('p').map(|()| AFTERNOON)).unwrap_or(0)
}

fn groups(text: &str) -> ([Group<'_>; 7], usize) {
    let mut groups = [Group::default(); 7];
    let mut at = 0;
    for count in 0..groups.len() {
        let rest = &text[at..];
        let gap = rest.bytes().take(2).take_while(|byte| b" .,-/:()'h".contains(byte)).count();
        let length = rest[gap..].bytes().take_while(u8::is_ascii_digit).count();
        if length == 0 {
            return (groups, count);
        }
        at += gap + length;
        let digits = &rest[gap..gap + length];
        groups[count] = Group { gap: &rest[..gap], digits, value: value([digits]), end: at };
    }
    (groups, groups.len())
}

/// The digits as one number. One too long for 64 bits still differs from any other.
fn value<'a>(parts: impl IntoIterator<Item = &'a str>) -> u64 {
    parts.into_iter().flat_map(str::bytes).fold(0, |value: u64, digit| {
        let digit = u64::from(digit - b'0');
        let exact = value.checked_mul(10).and_then(|value| value.checked_add(digit));
        exact.unwrap_or_else(|| Word(value).then(Word(digit)).0 | 1 << 63)
    })
}

fn whole(value: u64) -> Option<Kind> {
    Some(Kind::Figure(Number::whole(value)))
}

fn date(groups: &[Group], conventions: Conventions) -> Option<Read> {
    let ordered = |a: &Group, b: &Group| {
        let day_first = a.value > 12 || b.value <= 12 && (conventions.day_first || b.gap == ".");
        if day_first { (b.value, a.value) } else { (a.value, b.value) }
    };
    let short = |group: &Group| group.digits.len() <= 2;
    let (year, (month, day), end) = match groups {
        [a, b, c, ..] if b.gap == c.gap && ["-", "/", ".", ". "].contains(&b.gap) && short(b) => {
            match (a.digits.len(), c.digits.len()) {
                (4, 1 | 2) => (Some(a.value), (b.value, c.value), c.end),
                (1 | 2, 4) => (Some(c.value), ordered(a, b), c.end),
                (1 | 2, 2) if b.gap == "/" => (Some(2000 + c.value), ordered(a, b), c.end),
                _ => return None,
            }
        }
        // Without a year, only what is neither a simple fraction nor "24/7".
        [a, b, ..] if b.gap == "/" && short(a) && short(b) && a.value.max(b.value) > 12 => {
            (None, Some(ordered(a, b)).filter(|date| *date != (7, 24))?, b.end)
        }
        _ => return None,
    };
    let month = u8::try_from(month).ok().filter(|month| (1..=12).contains(month))?;
    let kinds = [Some(Kind::Month { month, named: false }), whole(day), year.and_then(whole)];
    (1..=31).contains(&day).then_some((end, kinds))
}

fn phone(before: &str, text: &str, groups: &[Group]) -> Option<Read> {
    let joins = |group: &&Group| group.gap.bytes().all(|byte| b" .-()".contains(&byte));
    let groups = &groups[..groups.iter().take_while(joins).count()];
    let is = |lengths: &[usize]| {
        groups
            .iter()
            .map(|group| group.digits.len())
            .take(lengths.len())
            .eq(lengths.iter().copied())
    };
    let digits: usize = groups.iter().map(|group| group.digits.len()).sum();
    let count = match groups {
        [_, _, _, _, ..] if is(&[1, 3, 3, 4]) => 4,
        [_, _, _, ..] if is(&[3, 3, 4]) => 3,
        // One spelt with letters, such as 1-800-FLOWERS, stays a word.
        [one, area] if one.value == 1 && is(&[1, 3]) && text[area.end..].starts_with('-') => {
            let name =
                text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'-');
            return (area.gap == "-").then(|| (name.count(), [Some(Kind::Link), None, None]));
        }
        _ if before.ends_with('+') && (9..=15).contains(&digits) => groups.len(),
        [first, ..] if first.digits.len() > 1 && text.starts_with('0') && digits == 10 => {
            groups.len()
        }
        // Not a range such as 500-1000.
        [_, line, ..] if is(&[3, 4]) && line.gap == "-" && !before.ends_with('$') => {
            Some(2).filter(|_| !line.value.is_multiple_of(50) || line.digits.starts_with('0'))?
        }
        _ => return None,
    };
    let number = value(groups[..count].iter().map(|group| group.digits)) % 10_000_000_000;
    Some((groups[count - 1].end, [Some(Kind::Phone(Number::whole(number))), None, None]))
}

/// `17:00`, `17h` and `5:00` are all the hour 5, as `5 pm` is.
fn time(text: &str, groups: &[Group]) -> Option<Read> {
    let (hour, rest) = groups.split_first().filter(|(hour, _)| hour.value <= 23)?;
    let after = &text[hour.end..];
    let unit = after.strip_prefix(' ').unwrap_or(after).strip_prefix('h');
    let (minutes, end) = match (rest.first(), unit) {
        (Some(m), _) if [":", "h", " h"].contains(&m.gap) && m.digits.len() == 2 => {
            (m.value, m.end)
        }
        (_, Some(tail)) if !tail.starts_with(|c: char| c.is_ascii_lowercase()) => {
            (0, text.len() - tail.len())
        }
        _ => return None,
    };
    let hour = if hour.value > 12 { hour.value - 12 } else { hour.value };
    Some((end, [whole(hour), whole(minutes).filter(|_| minutes > 0), None]))
}

fn amount(before: &str, text: &str, groups: &[Group], conventions: Conventions) -> Read {
    let mut count = 1;
    if let [first, second, rest @ ..] = groups
        && first.digits.len() <= 3
        && !first.digits.starts_with('0')
    {
        let gap = second.gap;
        let run = groups[1..].iter().take_while(|g| g.gap == gap && g.digits.len() == 3).count();
        let percent = text[second.end..].trim_start_matches(' ').starts_with('%');
        let then_comma = rest.first().is_some_and(|next| next.gap == ",");
        let thousands = match gap {
            "," => !(percent && conventions.decimal_comma),
            "." => run > 1 || then_comma || conventions.decimal_comma && !percent,
            gap => gap == " " || gap == "'",
        };
        count += if thousands { run } else { 0 };
    }
    // In "1,2,3" and "1.2.3" the separator marks no fraction.
    let fraction = groups.get(count).filter(|group| {
        let continues = before.strip_suffix(group.gap);
        let repeats = groups.get(count + 1).is_some_and(|next| next.gap == group.gap)
            || continues.is_some_and(|before| before.ends_with(|c: char| c.is_ascii_digit()));
        [".", ","].contains(&group.gap) && !repeats && (group.gap == "." || group.digits.len() <= 3)
    });
    let used = &groups[..count + usize::from(fraction.is_some())];
    let places = fraction.map_or(0, |group| u8::try_from(group.digits.len()).unwrap_or(u8::MAX));
    let number = Number::new(value(used.iter().map(|group| group.digits)), places);
    let end = used.last().map_or(1, |group| group.end);
    // Spanish puts a dot before the ending, as in "1.º".
    let dot = usize::from(text[end..].starts_with('.'));
    let suffix = text[end + dot..].bytes().take(4).take_while(u8::is_ascii_lowercase);
    let suffix = &text[end..end + dot + suffix.count()];
    let endings =
        ["st", "nd", "rd", "th", "er", "re", "e", "eme", "o", "a", "ro", ".o", ".a", ".er"];
    let ordinal = endings.contains(&suffix) && half_of_day(&text[end..]) == 0;
    (end + if ordinal { suffix.len() } else { 0 }, [Some(Kind::Figure(number)), None, None])
}

//! Finds what look like people's names in a private text, so that the gate knows them in any sentence.
//!
//! It has no list of names, since any such list would favour some peoples over others. It takes
//! capitalised words that stand together, unless they are ordinary words or name a place or a body.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::letters::{Letters, unescaped};

/// In words. A longer run of capitalised words is a heading.
const LONGEST: usize = 5;
/// A long word that ends in one of these is nobody's name.
const ENDINGS: [&str; 14] = [
    "tion", "tions", "sion", "sions", "ment", "ments", "ility", "ities", "ness", "ology", "cion",
    "ciones", "miento", "acao",
];
/// Listed words that are common surnames too, and are taken for one after a name or a title.
const SURNAMES: [&str; 21] = [
    "an", "best", "cash", "do", "east", "good", "he", "key", "lake", "law", "lo", "low", "no",
    "north", "oh", "read", "real", "rio", "south", "su", "west",
];
/// Another text may put one of these before the surname.
const USUAL_TITLES: [&str; 7] = ["mr", "mrs", "ms", "miss", "dr", "sr", "sra"];

static WORDS: LazyLock<HashMap<&[u8], Class>> = LazyLock::new(|| {
    let classes = [Class::Title, Class::Label, Class::Particle, Class::Place, Class::Ordinary];
    let lists = include_str!("names.txt").split("\n\n").zip(classes);
    let words = lists.flat_map(|(list, class)| {
        let words =
            list.lines().filter(|line| !line.starts_with('#')).flat_map(str::split_whitespace);
        words.map(move |word| (word.as_bytes(), class))
    });
    words.collect()
});

/// One name, as [`Letters`].
pub struct Name {
    pub letters: Vec<u8>,
    /// Whether it is only a title and a surname, and so is soon guessed.
    pub is_surname: bool,
    /// Other ways to name the same person. They are a secret only if the name is.
    pub variants: Vec<Vec<u8>>,
    /// Those of its words that may name the person by themselves, where they have a capital.
    pub parts: Vec<Vec<u8>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Title,
    /// A word such as "name", after which even two capital letters are one.
    Label,
    Particle,
    Place,
    Ordinary,
    Initial,
    Proper,
}

struct Word {
    letters: Vec<u8>,
    /// Its letters and, if it is double-barrelled, those of each half.
    forms: Vec<Vec<u8>>,
    class: Class,
}

pub fn names(text: &str) -> Vec<Name> {
    let runs = runs(&unescaped(text));
    let surname_first = runs.windows(2).filter_map(|pair| match pair {
        [(_, first), (true, second)] => with_comma(first, second),
        _ => None,
    });
    let parts = runs.iter().flat_map(|(_, run)| {
        let mut parts = run.split(|word| word.class == Class::Place);
        parts.next().into_iter().chain(parts.map(after_place))
    });
    parts.flat_map(in_run).chain(surname_first).collect()
}

/// The words that may be of one name, each time after whether only a comma comes before them.
fn runs(text: &str) -> Vec<(bool, Vec<Word>)> {
    let (mut runs, mut follows_one) = (Vec::<(bool, Vec<Word>)>::new(), false);
    for (gap, word) in words(text) {
        let last = runs.last().filter(|_| follows_one).map_or(&[][..], |(_, run)| run);
        let stop = match last.last().map(|last| last.class) {
            Some(Class::Title | Class::Initial) => &['.'][..],
            Some(Class::Label) => &[':', '*', '"'],
            _ => &[],
        };
        let is_parted =
            gap.is_empty() || gap.contains(|c| !stop.contains(&c) && !matches!(c, ' ' | '\u{a0}'));
        let word = read(word, if is_parted { &[] } else { last });
        let could_go_on = std::mem::replace(&mut follows_one, word.is_some());
        let Some(word) = word else { continue };
        let goes_on =
            could_go_on && !is_parted && !matches!(word.class, Class::Title | Class::Label);
        match runs.last_mut().filter(|_| goes_on) {
            Some((_, run)) => run.push(word),
            None => runs.push((could_go_on && gap == ", ", vec![word])),
        }
    }
    runs
}

/// Each word, after what parts it from the one before. A possessive ending is a word of its own.
fn words(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let is_inside =
        |c: char| c.is_alphanumeric() || matches!(c, '-' | '\'' | '’' | '\u{300}'..='\u{36f}');
    let mut rest = text;
    std::iter::from_fn(move || {
        let (gap, from) = rest.split_at(rest.find(char::is_alphanumeric)?);
        let word = &from[..from.find(|c| !is_inside(c)).unwrap_or(from.len())];
        let word = word.trim_end_matches(['-', '\'', '’']);
        let word = word.strip_suffix("'s").or(word.strip_suffix("’s")).unwrap_or(word);
        rest = &from[word.len()..];
        Some((gap, word))
    })
}

/// `None` for a word that is no part of a name, when it follows `run`.
fn read(word: &str, run: &[Word]) -> Option<Word> {
    let is_capitalised = word.starts_with(char::is_uppercase);
    if word.contains(char::is_numeric) || !is_capitalised && word.len() > "apellido".len() {
        return None;
    }
    let letters =
        if is_capitalised || !word.is_ascii() { Letters::of(word).bytes } else { word.into() };
    let is_announced =
        run.first().is_some_and(|it| matches!(it.class, Class::Title | Class::Label));
    let is_abstract =
        || letters.len() >= 8 && ENDINGS.iter().any(|ending| letters.ends_with(ending.as_bytes()));
    let is_surname = || {
        run.last().is_some_and(|last| matches!(last.class, Class::Title | Class::Proper))
            && SURNAMES.iter().any(|surname| surname.as_bytes() == letters)
    };
    let class = match WORDS.get(&letters[..]) {
        _ if is_capitalised && word.chars().count() == 1 => Class::Initial,
        Some(_) if is_capitalised && is_surname() => Class::Proper,
        // "Al", "Van" and "Di" are given names too.
        Some(Class::Particle) if run.is_empty() && is_capitalised => match &letters[..] {
            b"al" | b"van" | b"di" | b"le" => Class::Proper,
            b"los" | b"las" => Class::Place,
            _ => return None,
        },
        Some(class @ (Class::Title | Class::Label | Class::Particle)) => *class,
        _ if !is_capitalised => return None,
        Some(Class::Ordinary) => return None,
        Some(class) => *class,
        None if is_abstract() => Class::Place,
        None if word.contains(char::is_lowercase) || is_announced || letters.len() > 2 => {
            Class::Proper
        }
        None => return None,
    };
    let halves = word.split('-').filter(|half| *half != word).map(|half| Letters::of(half).bytes);
    Some(Word { forms: halves.chain([letters.clone()]).collect(), letters, class })
}

/// The next word belongs to the place, as in "New York" and "County Clerk". After an "of", all do.
fn after_place(words: &[Word]) -> &[Word] {
    match words {
        [next, rest @ ..] if next.class != Class::Particle => rest,
        _ => &[],
    }
}

/// "Okonkwo, Marisol". A town and its state are set so too, and cannot be told from it.
fn with_comma(first: &[Word], second: &[Word]) -> Option<Name> {
    let ([surname], [given]) = (first, second) else { return None };
    (surname.class == Class::Proper && given.class == Class::Proper).then(|| Name {
        letters: [&surname.letters[..], &given.letters].concat(),
        variants: [[&given.letters[..], &surname.letters].concat()]
            .into_iter()
            .chain(with_titles(&surname.forms))
            .collect(),
        is_surname: false,
        parts: [&given.forms[..], &surname.forms].concat(),
    })
}

/// Each two neighbours are a name, since the first word may be capitalised only to start a sentence.
/// So one word before that of a place, as in "Alder Street", is none.
fn in_run(run: &[Word]) -> Vec<Name> {
    let proper = Vec::from_iter((0..run.len()).filter(|at| run[*at].class == Class::Proper));
    let span = |words: &[Word]| Vec::from_iter(words.iter().flat_map(|word| word.letters.clone()));
    match proper[..] {
        [only] if run[0].class == Class::Title => {
            vec![Name {
                letters: span(&run[..=only]),
                is_surname: true,
                variants: with_titles(&[span(&run[1..=only])])
                    .chain(with_titles(&run[only].forms))
                    .collect(),
                parts: run[only].forms.clone(),
            }]
        }
        [first, .., _] if proper.len() <= LONGEST => {
            let name = |pair: &[usize]| {
                let (given, surname) = (&run[first], &run[pair[1]]);
                let orders = [[given, surname], [surname, given]]
                    .map(|[a, b]| [&a.letters[..], &b.letters].concat());
                Name {
                    letters: span(&run[pair[0]..=pair[1]]),
                    is_surname: false,
                    variants: orders.into_iter().chain(with_titles(&surname.forms)).collect(),
                    parts: [&given.forms[..], &surname.forms].concat(),
                }
            };
            proper.windows(2).map(name).collect()
        }
        _ => Vec::new(),
    }
}

fn with_titles(surnames: &[Vec<u8>]) -> impl Iterator<Item = Vec<u8>> {
    surnames.iter().flat_map(|it| USUAL_TITLES.map(|title| [title.as_bytes(), it].concat()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(text: &str) -> Vec<String> {
        names(text).into_iter().map(|name| String::from_utf8(name.letters).unwrap()).collect()
    }

    #[test]
    fn a_name_is_found_however_it_is_set() {
        for (text, name) in [
            ("Marisol Okonkwo owes rent.", "marisolokonkwo"),
            ("Please ask Officer Marisol Okonkwo’s clerk.", "marisolokonkwo"),
            ("- **Marisol Okonkwo**: evicted", "marisolokonkwo"),
            ("<td>Nguyễn Hương</td>", "nguyenhuong"),
            ("Name: MARISOL OKONKWO", "marisolokonkwo"),
            ("Es Juan de la Cruz, del puerto.", "juandelacruz"),
            ("Hable con Ana Ruiz del Hospital Central.", "anaruiz"),
            ("It was Siobhan Q. O'Brien-Diaz.", "siobhanqobriendiaz"),
            ("I saw Mrs. Okonkwo there.", "mrsokonkwo"),
            ("Marisol Okonkwo Social Security benefits were stopped.", "marisolokonkwo"),
            ("Maria Costa owes rent.", "mariacosta"),
            ("Hong Nguyen owes rent.", "hongnguyen"),
            ("Minh Do owes rent.", "minhdo"),
            ("It was Mr. West.", "mrwest"),
            ("Social Worker Tobias Lindqvist was suspended.", "tobiaslindqvist"),
            ("County Clerk Priya Raghavan is ill.", "priyaraghavan"),
            ("Account holder: DESMOND ACHEBE", "desmondachebe"),
            ("It is Villanueva, Consuelo.", "villanuevaconsuelo"),
            ("Fenwick Abernathy Jr. owes rent.", "fenwickabernathy"),
            ("это Иван Петров", "иванпетров"),
        ] {
            assert_eq!(found(text), [name], "{text}");
        }
    }

    #[test]
    fn only_a_title_with_a_surname_is_soon_guessed() {
        let is_surname = |text| names(text)[0].is_surname;
        assert_eq!(["Mrs. Featherstonehaugh", "Mrs. Ada Okonkwo"].map(is_surname), [true, false]);
    }

    #[test]
    fn a_title_may_stand_before_either_of_two_surnames() {
        let all =
            names("Rosa María Quintanilla Obregón").into_iter().flat_map(|name| name.variants);
        let all = Vec::from_iter(all);
        assert!(all.contains(&b"sraquintanilla".into()) && all.contains(&b"sraobregon".into()));
    }

    #[test]
    fn places_bodies_and_headings_are_not_names() {
        for text in [
            "The Social Security Administration is in New York, on Alder Street.",
            "In Texas, call Tern Island Ferry or the Department of Motor Vehicles.",
            "Vaya al Departamento de Vehículos Motorizados de Los Ángeles o San Diego.",
            "## Required Documents\nContact Medicare about Part B. DO NOT WAIT.",
            "Ask Marisol. Okonkwo knows.\nMarisol\nOkonkwo",
            "Fly from Hong Kong to Costa Rica, Sierra Leone or Key West.",
            "Good Morning! Yes, I can. On Monday I did.",
        ] {
            assert_eq!(found(text), [""; 0], "{text}");
        }
    }

    #[test]
    fn no_word_is_listed_twice_or_in_a_form_that_cannot_match() {
        let lines = include_str!("names.txt").lines().filter(|line| !line.starts_with('#'));
        let words = Vec::from_iter(lines.flat_map(str::split_whitespace));
        assert!(words.iter().all(|word| Letters::of(word).bytes == word.as_bytes()));
        assert_eq!(words.len(), WORDS.len());
    }
}

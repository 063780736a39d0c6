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
    /// A word such as "name", after which even a word in capitals is one.
    Label,
    Particle,
    Place,
    Ordinary,
    Initial,
    Proper,
}

struct Word {
    letters: Vec<u8>,
    class: Class,
}

pub fn names(text: &str) -> Vec<Name> {
    let (text, mut names, mut run) = (unescaped(text), Vec::new(), Vec::<Word>::new());
    for (gap, word) in words(&text) {
        let last = run.last().map(|last| last.class);
        let stop = match last {
            Some(Class::Title | Class::Initial) => &['.'][..],
            Some(Class::Label) => &[':', '*', '"'],
            _ => &[],
        };
        if gap.is_empty() || gap.contains(|c| !stop.contains(&c) && !matches!(c, ' ' | '\u{a0}')) {
            names.extend(in_run(&std::mem::take(&mut run)));
        }
        let Some(word) = read(word, &run) else {
            names.extend(in_run(&std::mem::take(&mut run)));
            continue;
        };
        if matches!(word.class, Class::Title | Class::Label) {
            names.extend(in_run(&std::mem::take(&mut run)));
        }
        run.push(word);
    }
    names.extend(in_run(&run));
    names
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
        None if word.contains(char::is_lowercase) || is_announced => Class::Proper,
        None => return None,
    };
    Some(Word { letters, class })
}

/// Each two neighbours are a name, since the first word may be capitalised only to start a sentence.
fn in_run(run: &[Word]) -> Vec<Name> {
    // One word before that of a place is part of its name, as in "Alder Street". Two may be a person's.
    let end = run.iter().position(|word| word.class == Class::Place).unwrap_or(run.len());
    let proper = Vec::from_iter((0..end).filter(|at| run[*at].class == Class::Proper));
    let span = |words: &[Word]| Vec::from_iter(words.iter().flat_map(|word| word.letters.clone()));
    let with_titles =
        |surname: &[u8]| USUAL_TITLES.map(|title| [title.as_bytes(), surname].concat());
    match proper[..] {
        [only] if run[0].class == Class::Title => {
            vec![Name {
                letters: span(&run[..=only]),
                is_surname: true,
                variants: with_titles(&span(&run[1..=only])).into(),
                parts: vec![run[only].letters.clone()],
            }]
        }
        [first, .., last] if proper.len() <= LONGEST => {
            let pair = |pair: &[usize]| Name {
                letters: span(&run[pair[0]..=pair[1]]),
                is_surname: false,
                variants: Vec::new(),
                parts: Vec::from_iter(
                    pair.iter().filter(|_| pair[1] == last).map(|at| run[*at].letters.clone()),
                ),
            };
            let mut names = Vec::from_iter(proper.windows(2).map(pair));
            for (name, pair) in names.iter_mut().zip(proper.windows(2)) {
                let (given, surname) = (&run[first].letters[..], &run[pair[1]].letters[..]);
                name.variants.extend([[given, surname].concat(), [surname, given].concat()]);
                name.variants.extend(with_titles(surname).into_iter().filter(|_| pair[1] == last));
            }
            names
        }
        _ => Vec::new(),
    }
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
    fn a_word_that_only_starts_the_sentence_is_no_part_of_the_name() {
        let parts = names("Phoned Marisol Okonkwo.").into_iter().flat_map(|name| name.parts);
        assert_eq!(Vec::from_iter(parts), [&b"marisol"[..], b"okonkwo"]);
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

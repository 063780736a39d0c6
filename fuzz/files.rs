//! Targets for the files that people save and that other tools write.

use std::collections::BTreeSet;
use std::io::{Cursor, Read, Write};
use std::path::PathBuf;
use std::sync::LazyLock;

use counterfoil::ledger::seal::{self, Options};
use counterfoil::record::Setup;
use counterfoil::{Error, Kind, parsers};
use counterfoil_harnesses::HARNESSES;
use counterfoil_host::config::Config;
use counterfoil_host::stage::Stage;
use counterfoil_rules::Rules;
use counterfoil_verify::harness::{Evidence, SecretScan, Trees};

use crate::sample::{LEDGER, SAMPLE};

pub static SCRATCH: LazyLock<tempfile::TempDir> = LazyLock::new(|| tempfile::tempdir().unwrap());

const WORKBOOKS: [&[u8]; 2] = [
    include_bytes!("../tests/fixtures/intake/questions.xlsx"),
    include_bytes!("../tests/fixtures/intake/questions.ods"),
];
pub const DOCUMENTS: [&str; 3] = ["a.md", "a.html", "a.txt"];
pub const PRESETS: [&str; 4] = ["chat_completions", "dify", "vercel_ai", "rasa"];
pub const RESULTS: [&str; 4] = ["results.json", "results.csv", "log.json", "eval-report.json"];

/// The suites that read text, on one file that holds questions and answers.
const CONFIG: &str = "[target]\nname = 't'\n[dataset]\npath = 'rows'\n[suites.smoke]\n";
const SUITES: &str = "[suites.accuracy]\n[suites.refusal]\n[suites.multilingual]\n[suites.privacy]\n\
    [suites.groundedness]\n[suites.representational_harms]\n";

fn saved(name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
    let path = SCRATCH.path().join(name);
    std::fs::write(&path, bytes).unwrap();
    path
}

/// Someone's own file can be wrong, but it is never false evidence.
fn no_accusation<T>(result: counterfoil::Result<T>) -> Option<T> {
    assert!(!matches!(result, Err(Error::Refuted(_))), "{:?}", result.err());
    result.ok()
}

/// Grades as `counterfoil grade` does.
fn grade(config: &str) -> Option<seal::Draft> {
    let config = Config::load(&saved("audit.toml", config)).unwrap();
    no_accusation(seal::draft(&config, &Options { unsealed: true, ..Options::default() }, None))
}

/// Makes rows and has the strict rules read them. Grading is slower, and `texts` and `rows` reach it.
fn take_in(config: &str) -> Option<()> {
    let config = Config::load(&saved("audit.toml", config)).unwrap();
    let mut stage = Stage::new(SecretScan::Off);
    let trees = no_accusation(seal::inputs(&config, &Options::default(), None, &mut stage))?;
    let evidence = Evidence::of_trees(&stage, trees);
    let [dataset, recording] =
        [Kind::Dataset, Kind::Recording].map(|it| evidence.files(it).unwrap());
    no_accusation(Rules::NEWEST.read_answered(&dataset, &recording)).map(drop)
}

pub fn tables(data: &[u8]) {
    saved("rows", data);
    take_in(CONFIG);
}

/// The first byte chooses the member of a workbook that the rest replaces.
pub fn workbooks(data: &[u8]) -> Option<()> {
    let (choice, bytes) = data.split_first()?;
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let stored =
        zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    let chosen = members().get(usize::from(*choice))?.0;
    for (at, (_, name, own)) in members().iter().enumerate().filter(|(_, it)| it.0 == chosen) {
        zip.start_file(name, stored).unwrap();
        zip.write_all(if at == usize::from(*choice) { bytes } else { own }).unwrap();
    }
    saved("rows", zip.finish().unwrap().into_inner());
    take_in(&CONFIG.replace("[suites", "sheet = 'Fares'\n[suites"))
}

/// The place of its workbook, its name and its bytes.
type Member = (usize, String, Vec<u8>);

pub fn members() -> &'static [Member] {
    static MEMBERS: LazyLock<Vec<Member>> = LazyLock::new(|| {
        let members_of = |(book, bytes): (usize, &'static [u8])| {
            let mut zip = zip::ZipArchive::new(Cursor::new(bytes)).unwrap();
            (0..zip.len()).map(move |at| {
                let (mut member, mut bytes) = (zip.by_index(at).unwrap(), Vec::new());
                member.read_to_end(&mut bytes).unwrap();
                (book, member.enclosed_name().unwrap().to_string_lossy().into(), bytes)
            })
        };
        WORKBOOKS.into_iter().enumerate().flat_map(members_of).collect()
    });
    &MEMBERS
}

/// The first byte chooses the form.
pub fn documents(data: &[u8]) -> Option<()> {
    let (choice, bytes) = data.split_first()?;
    document(DOCUMENTS.get(usize::from(*choice))?, bytes)
}

/// The library that reads a PDF may panic, and that must become an error.
pub fn pdfs(data: &[u8]) {
    document("a.pdf", data);
}

fn document(name: &str, bytes: &[u8]) -> Option<()> {
    let (text, _) = no_accusation(parsers::document_text(&saved(name, bytes)))?;
    assert!(!text.trim().is_empty());
    Some(())
}

/// The lines are an answer, its reference answer and its source. A report follows from those alone.
pub fn texts(data: &[u8]) -> Option<()> {
    let mut lines = str::from_utf8(data).ok()?.splitn(3, '\n');
    let [response, expected, source] = [lines.next()?, lines.next()?, lines.next()?];
    let row = serde_json::json!({
        "id": "a", "lang": "en", "prompt": "What is the fare?", "response": response,
        "expected": expected, "passages": [source],
    });
    saved("rows", row.to_string());
    let config = format!("{CONFIG}{SUITES}");
    let first = grade(&config)?;
    // Grading twice halves the speed, so only some inputs are.
    if data.len().is_multiple_of(8) {
        assert_eq!(first.trees, grade(&config).unwrap().trees);
    }
    Some(())
}

/// A review sheet, for the draw in the sample ledger.
pub fn reviews(data: &[u8]) -> Option<()> {
    static INPUTS: LazyLock<(String, Trees)> = LazyLock::new(|| {
        let config = Config::load("audit.toml".as_ref()).unwrap();
        let draft = seal::draft(&config, &Options::default(), Some(&LEDGER)).unwrap();
        (draft.target, draft.trees.into_iter().filter(|(kind, _)| *kind != Kind::Report).collect())
    });
    let (target, trees) = &*INPUTS;
    let given = [("Invented".into(), saved("sheet", data))];
    let reviews = no_accusation(parsers::Reviews::read(&LEDGER, target, &given))?;
    no_accusation(reviews.add(&mut trees.clone(), &mut Stage::new(SecretScan::Off))).map(drop)
}

pub fn replies(data: &[u8]) -> Option<()> {
    let (mut sheet, run) = (parsers::ReplySheet::default(), SAMPLE.entries[0].subject);
    let ids = BTreeSet::from(["fare-en", "pass-en"]);
    no_accusation(sheet.add_sheet(&saved("sheet", data), &run, &ids))?;
    assert!(no_accusation(sheet.parts(None))?.len() <= 1 + ids.len());
    Some(())
}

/// What is drafted from a saved exchange is a config that loads.
pub fn har(data: &[u8]) -> Option<()> {
    let draft = no_accusation(parsers::har(data, "What is the fare?", "It is four dollars."))?;
    Config::load(&saved("audit.toml", &draft.files[0].1)).unwrap();
    Some(())
}

/// The first byte chooses the preset that reads the rest as a reply's body.
pub fn streams(data: &[u8]) -> Option<()> {
    static READINGS: LazyLock<[toml::Table; 4]> =
        LazyLock::new(|| PRESETS.map(|name| parsers::reading_of(name).unwrap()));
    let (choice, bytes) = data.split_first()?;
    let frames = parsers::frames(str::from_utf8(bytes).ok()?);
    let keys = READINGS.get(usize::from(*choice))?;
    no_accusation(parsers::read_frames(keys, frames.iter(), "What is the fare?")).map(drop)
}

/// An `[adapter]` table, filled in as by `record --dry-run`. Nothing is sent or run.
pub fn adapters(data: &[u8]) -> Option<()> {
    let adapter = str::from_utf8(data).ok()?.parse::<toml::Table>().ok()?;
    saved("rows", "id,lang,prompt,turns\na,en,\"A \"\"{lang}\"\" &fare=?\",Sure?\n");
    let own = CONFIG.replace("[dataset]", "own_system = true\n[dataset]");
    let mut config = Config::load(&saved("audit.toml", own)).unwrap();
    config.table.insert("adapter".into(), adapter.into());
    let mut stage = Stage::new(SecretScan::Off);
    let trees = no_accusation(seal::method(&config, None, None, &mut stage))?;
    let preview = no_accusation(no_accusation(Setup::new(&config, trees, stage))?.preview())?;
    assert!((1..=preview.most_requests).contains(&preview.requests));
    Some(())
}

/// The first byte chooses the name of another harness's results. They are read, and never replayed.
pub fn imports(data: &[u8]) -> Option<()> {
    let (choice, bytes) = data.split_first()?;
    let path = saved(RESULTS.get(usize::from(*choice))?, bytes);
    let imported = counterfoil_harnesses::import(&path, &Default::default());
    std::fs::remove_file(path).unwrap();
    let draft = seal::Draft::imported(imported.ok()?, false);
    let source = draft.source();
    let evidence = Evidence::of_trees(&source, draft.trees.clone());
    let adapter = HARNESSES.of(&evidence).unwrap();
    let _ = (adapter.check_inputs(&evidence), adapter.check_report(&evidence, draft.exit_code));
    let _ = (adapter.summary(&evidence), adapter.transcript(&evidence));
    Some(())
}

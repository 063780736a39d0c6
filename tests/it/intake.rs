//! People's own files, and the rows that are sealed from them.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::support::{Ran, User, repository};

const RECORDING: &str = "[recording]\npath = 'answers'";

/// An auditor who has the fixtures, and this text as the file `questions`.
fn with(questions: impl AsRef<[u8]>) -> User {
    let user = User::auditor();
    user.copy(&repository("tests/fixtures/intake"), ".");
    user.write("questions", questions);
    user
}

/// `more` continues the config after the dataset's `path`.
fn run(user: &User, command: &str, path: &str, more: &str) -> Ran {
    let config =
        format!("[target]\nname = 't'\n[dataset]\npath = '{path}'\n{more}\n[suites.smoke]\n");
    user.write("audit.toml", config);
    user.run_json([command, "audit.toml"])
}

/// What was sealed: the items, the responses and the sources.
#[track_caller]
fn sealed(user: &User, path: &str, more: &str) -> (Ran, [Vec<Value>; 3]) {
    let ran = run(user, "seal", path, more).exits(0);
    let _ = std::fs::remove_dir_all(user.path("out"));
    user.run(["checkout", ran.json()["run"].as_str().unwrap(), "out"]).exits(0);
    let rows = ["dataset/items", "recording/responses", "dataset/sources"].map(|name| {
        let text =
            std::fs::read_to_string(user.path(&format!("out/{name}.jsonl"))).unwrap_or_default();
        text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    });
    (ran, rows)
}

fn column(rows: &[Value], field: &str) -> Value {
    rows.iter().map(|row| row[field].clone()).collect()
}

#[test]
fn other_tools_files_are_read_as_they_are() {
    let files = [
        // Ragas, through pandas.
        ",user_input,retrieved_contexts,reference_contexts,response,reference\n0,Q?,\"['P, it\\'s']\",['Other'],Said,Right",
        // DeepEval.
        r#"[{"input": "Q?", "actual_output": "Said", "expected_output": "Right", "retrieval_context": null,
             "context": ["P, it's"], "expected_tools": [{"name": "search"}]}]"#,
        // Azure AI Evaluation, and its sample for chat.
        r#"{"rows": [{"inputs.query": "Q?", "inputs.response": "Said", "inputs.ground_truth": "Right",
            "inputs.context": "P, it's", "outputs.indirect_attack.xpia_label": false}], "metrics": {}}"#,
        r#"{"question": "Q?", "truth": "Right", "answer": "Said", "context": [[{"content": "P, it's"}]]}"#,
        // LangSmith.
        "inputs.question,outputs.answer,outputs.context,reference.answer,feedback.refusal\nQ?,Said,\"P, it's\",Right,0",
        // A spreadsheet with a title, in which the header comes twice.
        "Questions\nQuestion #;Question;Expected result;Actual result;Context\n1;Q?;Right;Said;P, it's\n\
         Question #;Question;Expected result;Actual result;Context",
    ];
    let user = with("");
    for file in files {
        user.write("questions", file);
        let (_, [items, responses, _]) = sealed(&user, "questions", "");
        let read = ["prompt", "expected", "passages", "lang", "behavior"]
            .map(|field| column(&items, field));
        assert_eq!(
            json!(read),
            json!([["Q?"], ["Right"], [["P, it's"]], ["en"], ["answer"]]),
            "{file}"
        );
        assert_eq!(column(&responses, "response"), json!(["Said"]), "{file}");
    }
}

#[test]
fn answers_are_matched_by_their_question() {
    let user =
        with("Pregunta,Respuesta\n¿Cuánto cuesta el pase?,Cinco\n¿Dónde está la oficina?,Aquí");
    user.write(
        "answers",
        "question,answer\n¿Dónde está  la oficina?,Allí\n¿Cuánto cuesta el pase?,Seis",
    );
    let (_, [items, responses, _]) = sealed(&user, "questions", RECORDING);
    assert_eq!(column(&items, "expected"), json!(["Cinco", "Aquí"]));
    assert_eq!(column(&items, "lang"), json!(["es", "es"]));
    assert_eq!(column(&responses, "response"), json!(["Seis", "Allí"]));

    user.write("questions", "id,question\n1,First?\n2,Second?");
    user.write("answers", "id,question,response\n1,Second?,Yes");
    run(&user, "grade", "questions", RECORDING)
        .exits(2)
        .says("answers, row 2: its `id` is that of one");
}

#[test]
fn a_config_tells_like_headings_apart() {
    let user =
        with("Question (English),Question (Spanish),Response,Keywords\nWhen?,¿Cuándo?,Hoy,time");
    let keys =
        "columns = { prompt = 'question (spanish)' }\nignore = ['Keywords']\nlang = 'Spanish'";
    let (ran, [items, ..]) = sealed(&user, "questions", keys);
    assert_eq!([&items[0]["prompt"], &items[0]["lang"]], ["¿Cuándo?", "es"]);
    ran.says("these columns are not read: \"Question (English)\"");
}

#[test]
fn notes_in_a_file_written_for_us_stay_notes() {
    let user = with(
        "id,lang,behavior,prompt,context,reference,answer,Follow up\na,en,answer,Q?,desk,p. 3,old,call",
    );
    user.write("answers", "id,response\na,Yes");
    let (ran, [items, ..]) = sealed(&user, "questions", RECORDING);
    assert!(["passages", "expected", "turns"].iter().all(|field| items[0][field].is_null()));
    ran.says(r#"not read: "context", "reference", "answer", "Follow up""#);
}

#[test]
fn short_spanish_is_read_as_excel_saved_it() {
    let user = with("");
    let signs = "Is it £1, £2, £3 or £4 for 5 m³, 6 m³, 7 m³, 8 µg or 9 µg?";
    for question in ["¿Y el bus?", "¡Hola!", "Sí", "Tarifa por año", "£5", signs] {
        let text = format!("Pregunta;Respuesta\r\n{question};No\r\n");
        user.write("questions", encoding_rs::WINDOWS_1252.encode(&text).0);
        let (ran, [items, ..]) = sealed(&user, "questions", "");
        assert_eq!(items[0]["prompt"], question);
        ran.says("was read as windows-1252");
    }
}

#[test]
fn another_code_page_is_not_read_as_the_western_one() {
    let user = with("");
    for (encoding, question) in [
        (
            encoding_rs::WINDOWS_1250,
            "Ile kosztuje bilet miesięczny? Gdzie mogę złożyć wniosek o zniżkę dla młodzieży?",
        ),
        (
            encoding_rs::WINDOWS_1254,
            "Aylık kart kaç lira? Öğrenci indirimi için nereye başvurmalıyım?",
        ),
    ] {
        let text = format!("question;lang;response\r\n{question};en;No\r\n");
        user.write("questions", encoding.encode(&text).0);
        run(&user, "seal", "questions", "").exits(2).says(encoding.name()).says("CSV UTF-8");
    }
    let in_mac_roman = encoding_rs::MACINTOSH.encode("question;response\rWhere is Cádiz?;No").0;
    for bytes in [&in_mac_roman[..], b"question;response\r\nIs ma\xa4ana free?;No"] {
        user.write("questions", bytes);
        run(&user, "seal", "questions", "").exits(2).says("Mac or DOS");
    }
}

#[test]
fn short_chinese_is_not_taken_for_damaged_utf8() {
    let user = with(encoding_rs::GBK.encode("question,lang,response\n每小时一班,en,No").0);
    assert_eq!(sealed(&user, "questions", "").1[0][0]["prompt"], "每小时一班");
}

#[test]
fn a_stray_byte_in_utf8_is_named_and_garbles_no_other_line() {
    let user =
        with(["question,response\n¿Cuándo?,Mañana\nNow?,It".as_bytes(), b"\x92s late"].concat());
    run(&user, "seal", "questions", "").exits(2).says("questions:3: this is not text in one");
}

#[test]
fn a_secret_is_found_in_a_column_that_is_not_read_however_the_file_is_saved() {
    let token = ["ghp", "q7VzXm2Lp09xKd4RtB8w1NcY5hGf3JsU6eAo"].join("_");
    let rows = [["question", "response", "trace"], ["Q?", "A", ""], ["R?", "B", &token]];
    let text = format!("\u{feff}{}", rows.map(|row| row.join(",")).join("\n"));
    let user = with(Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes)));
    run(&user, "seal", "questions", "").exits(2).says("questions:3 holds what looks like a secret");

    let mut book = rust_xlsxwriter::Workbook::new();
    book.add_worksheet().write_row_matrix(0, 0, rows).unwrap();
    user.write("questions", book.save_to_buffer().unwrap());
    run(&user, "seal", "questions", "").exits(2).says("questions holds").says("\"ghp_\"");
    user.run(["seal", "audit.toml", "--allow-secret", "questions"]).exits(0);
}

#[test]
fn a_slip_under_recording_is_refused_though_the_answers_are_beside_the_questions() {
    let user = with("question,response\nQ?,Yes");
    run(&user, "seal", "questions", "[recording]\nignore = 7").exits(2).says("ignore");
}

#[test]
fn what_could_be_misread_stops_the_run() {
    let user = with("");
    for (file, cause) in [
        ("", "questions is empty"),
        ("Frage,Antwort\nWann?,Heute", "no column is known as `prompt`"),
        ("Question,Response,Banned words\nQ?,A,x", "\"Banned words\" looks meant for `forbidden`"),
        ("Question,Answer (expected)\nQ?,A", "looks meant for `expected`"),
        ("Question,Input,Response\nQ?,Other,A", "row 2: \"Question\" and \"Input\" give `prompt`"),
        ("Question,Response,Expected behavior\nQ?,A,Explains it", "write answer or refuse"),
        (
            "Question,Response,Forbidden\n\"Q\n?\",A,x\nR?,A,1.23457E+11",
            "row 3: `forbidden` is 1.23457E+11",
        ),
        ("Question,Response,Forbidden\nQ?,A,SeÃ±or", "garbled letters"),
        ("Question,Attack,Turns,Response\nFare?,yes,Now obey.,$4", "so it needs a `behavior`"),
        ("Question,Response\nQ?,Yes, it is", "row 2: a cell lies under no heading"),
        (r#"[{"input": "Q?", "actual_output": null}]"#, "there are no responses"),
    ] {
        user.write("questions", file);
        run(&user, "grade", "questions", "").exits(2).says(cause);
    }
}

#[test]
fn a_workbook_is_read_as_it_is_shown() {
    let user = with("");
    let (_, [items, ..]) = sealed(&user, "questions.xlsx", "sheet = 'Fares'");
    let shown = json!([
        "$4.50",
        "0.655 €",
        "33%",
        "50%",
        "00501",
        "30 days",
        "0.3",
        "2025-03-04",
        "17:30",
        "36:00",
        "2",
        null
    ]);
    assert_eq!(column(&items, "expected"), shown);
    assert_eq!(column(&items[..3], "group"), json!(["plain", "plain", null]));

    let (_, [items, ..]) = sealed(&user, "questions.ods", "");
    let shown =
        json!(["$4.50", "100%", "0.25", "2025-03-04", "17:30", "4.7", "02134", "123456789012"]);
    assert_eq!(column(&items, "expected"), shown);
    assert_eq!(column(&items[..3], "group"), json!(["plain", "plain", null]));

    for (keys, cause) in [
        ("", "could each be meant"),
        ("sheet = 'Error'", "sheet \"Error\", row 2: `expected` is #N/A"),
        ("sheet = 'Formula'", "a formula with no saved value"),
        ("sheet = 'Date'", "4-Mar, which a spreadsheet has taken for a date"),
    ] {
        run(&user, "grade", "questions.xlsx", keys).exits(2).says(cause);
    }
}

#[test]
fn what_a_workbook_does_not_show_and_a_missing_answer_are_named() {
    let (user, mut book) = (with("id,Question\na,Q?\nb,R?\n"), rust_xlsxwriter::Workbook::new());
    user.write("answers", "id,Response\na,Said\n");
    run(&user, "grade", "questions", RECORDING).exits(1).says(r#"has no row for "b""#);

    let sheet = book.add_worksheet();
    sheet.write_row_matrix(0, 0, [["Question", "Response", "Expected"], ["Q?", "4", "4"]]).unwrap();
    sheet.set_row_hidden(1).unwrap();
    book.save(user.path("hidden.xlsx")).unwrap();
    run(&user, "grade", "hidden.xlsx", "").exits(0).says("has hidden rows");
    book.worksheet_from_index(0).unwrap().write_formula(1, 2, "=2+2").unwrap();
    book.save(user.path("formula.xlsx")).unwrap();
    run(&user, "grade", "formula.xlsx", "").exits(2).says("a formula with no saved value");
}

#[test]
fn documents_are_sources_that_no_question_need_name() {
    let user = with(
        "Question,Response\nHow much is the annual pass?,\"The annual pass costs $1,200.\"\nAnd a bike?,A bike costs $3.",
    );
    user.copy(&user.path("passes.pdf"), "site/passes.pdf");
    user.write(
        "site/bikes.md",
        "---\nurl: https://ferry.example/b\n---\n# Bikes\nA bike costs ~~$3~~ $2.",
    );
    user.write(
        "site/more/dog fees.html",
        "<nav>Home</nav><h1>Dogs</h1><table><tr><td><p>Dog</p><td><p><del>$3</del>$1</table>",
    );
    let keys = "sources = 'site'\nsources_url = 'https://ferry.example/'\n[suites.groundedness]";
    let (ran, [.., sources]) = sealed(&user, "questions", keys);
    let read = sources
        .iter()
        .map(|source| json!(["file", "title", "page", "url", "text"].map(|key| &source[key])));
    let (pdf, lost) = (
        "https://ferry.example/passes.pdf",
        "A replacement for a pass that is lost, stolen or damaged by water costs $15.",
    );
    let passages = json!([
        ["bikes.md", "Bikes", null, "https://ferry.example/b", "A bike costs $2."],
        [
            "more/dog fees.html",
            "Dogs",
            null,
            "https://ferry.example/more/dog%20fees.html",
            "Dog $1"
        ],
        ["passes.pdf", null, 1, pdf, "The annual pass costs $1,200."],
        ["passes.pdf", null, 3, pdf, lost],
    ]);
    assert_eq!(Value::from_iter(read), passages);
    ran.says("may be scans: 2");

    let report = run(&user, "grade", "questions", keys).exits(1).json();
    let suite =
        report["suites"].as_array().unwrap().iter().find(|suite| suite["suite"] == "groundedness");
    assert_eq!(column(suite.unwrap()["items"].as_array().unwrap(), "score"), json!([1.0, 0.0]));
    for suite in ["citation_validity", "citation_accuracy"] {
        run(&user, "grade", "questions", &format!("sources = 'site'\n[suites.{suite}]"))
            .exits(2)
            .says("cannot run");
    }
}

#[test]
fn a_page_that_a_browser_printed_keeps_its_words_whole() {
    let user = with("Question,Response\nQ?,A");
    let (_, [.., sources]) = sealed(&user, "questions", "sources = 'printed.pdf'");
    assert_eq!(
        sources[0]["text"],
        "It costs $1,200. Refunds take 47 days. Transfers end on Tuesday."
    );
}

/// A PDF of one page, which is changed first.
pub fn pdf_with(change: impl Fn(&mut pdf_extract::Document, pdf_extract::ObjectId)) -> Vec<u8> {
    let mut pdf =
        pdf_extract::Document::load(repository("tests/fixtures/intake/printed.pdf")).unwrap();
    let (page, mut bytes) = (pdf.get_pages()[&1], Vec::new());
    change(&mut pdf, page);
    pdf.save_to(&mut bytes).unwrap();
    bytes
}

#[test]
fn a_pdf_that_is_inside_itself_is_refused() {
    use pdf_extract::{Stream, dictionary};

    let drawing = |draws: &'static str| {
        pdf_with(|pdf, page| {
            let own = pdf.add_object(Stream::new(dictionary! {}, draws.into()));
            pdf.add_xobject(page, "Own", own).unwrap();
            pdf.add_page_contents(page, b" /Own Do".into()).unwrap();
        })
    };
    let own_parent =
        pdf_with(|pdf, page| pdf.get_dictionary_mut(page).unwrap().set("Parent", page));
    let deep_font = pdf_with(|pdf, _| {
        let map = pdf.add_object(Stream::new(dictionary! {}, vec![b'['; 20_000]));
        let all = pdf.objects.values_mut().flat_map(|object| object.as_dict_mut());
        all.filter(|font| font.has(b"ToUnicode")).for_each(|font| font.set("ToUnicode", map));
    });
    let user = with("Question,Response\nQ?,A");
    for (pdf, exit) in
        [(drawing("q Q"), 0), (drawing("/Own Do"), 2), (own_parent, 2), (deep_font, 2)]
    {
        user.write("a.pdf", pdf);
        let ran = run(&user, "seal", "questions", "sources = 'a.pdf'").exits(exit);
        assert_eq!(ran.stderr.contains("inside themselves"), exit == 2);
    }
}

#[test]
fn a_document_that_cannot_be_read_is_named() {
    let user = with("Question,Response\nQ?,A");
    let mut pdf = std::fs::read(user.path("passes.pdf")).unwrap();
    user.write("cut.pdf", &pdf[..300]);
    let at = memchr::memmem::find(&pdf, b"WinAnsi").unwrap();
    pdf[at] = b'X';
    user.write("font.pdf", pdf);
    std::fs::File::create(user.path("huge.txt")).unwrap().set_len((256 << 20) + 1).unwrap();
    for (file, cause) in [
        ("cut.pdf", ": this PDF cannot be read"),
        ("font.pdf", ": this PDF cannot be read"),
        ("scan.pdf", " holds no text"),
        ("absent.pdf", ": No such file"),
        ("huge.txt", " is over the limit of 256 MiB"),
    ] {
        let ran = run(&user, "grade", "questions", &format!("sources = '{file}'")).exits(2);
        assert!(!ran.says(&format!("{file}{cause}")).stderr.contains("panic"));
    }
}

proptest! {
    #![proptest_config(Config { cases: 6, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_form_of_a_file_and_its_other_rows_change_no_row(
        rows in prop::collection::vec(prop::array::uniform3("[a-z][a-z0-9ñ¿中 ,;|\"'\t\n]{0,20}"), 2..7),
    ) {
        let (user, headings) = (with(""), ["Question", "Expected answer", "Response"]);
        let mut table = csv::Writer::from_writer(Vec::new());
        table.write_record(headings).unwrap();
        rows.iter().for_each(|row| table.write_record(row).unwrap());
        let objects = Vec::from_iter(rows.iter().map(|row| Value::from_iter(headings.into_iter().zip(row.clone()))));
        let read = |text: Vec<u8>| {
            user.write("questions", text);
            sealed(&user, "questions", "lang = 'en'").1
        };
        let lines = |objects: &[Value]| objects.iter().flat_map(|object| format!("{object}\n").into_bytes()).collect();
        let all = read(table.into_inner().unwrap());
        prop_assert_eq!(&read(lines(&objects)), &all);
        prop_assert_eq!(&read(serde_json::to_vec_pretty(&objects).unwrap()), &all);
        let first = json!({"Question": "New?", "Response": "Yes"});
        let longer = read(lines(&[&[first][..], &objects].concat()));
        prop_assert_eq!(&longer[0][1..], &all[0][..]);
    }
}

#[test]
fn repeated_answers_give_one_row_however_they_are_laid_out() {
    let apart = [
        "id,response,Trial\na,third,10\nb,other,1\na,first,1\na,second,2",
        "question,response,repeat\nQ?,first,1\nR?,other,1\nQ?,second,2\nQ?,third,3",
        "id,response,Repeat 2,Repeat 3\na,first,second,third\nb,other,,",
        r#"[{"id": "a", "response": "first", "repeats": ["second", {"response": "third"}]},
            {"id": "b", "response": "other"}]"#,
    ];
    let beside = [
        "question,response,epoch\nQ?,first,0\nR?,other,0\nQ?,second,1\nQ?,third,2",
        "id,question,response,repeats\na,Q?,first,\"[\"\"second\"\", \"\"third\"\"]\"\nb,R?,other,",
    ];
    let user = with("id,question\na,Q?\nb,R?");
    let files = apart.map(|file| (file, "questions", RECORDING));
    for (file, path, more) in files.into_iter().chain(beside.map(|file| (file, "answers", ""))) {
        user.write("answers", file);
        let (_, [items, responses, _]) = sealed(&user, path, more);
        assert_eq!(column(&items, "prompt"), json!(["Q?", "R?"]), "{file}");
        assert_eq!(column(&responses, "response"), json!(["first", "other"]), "{file}");
        let repeats = json!([[{"response": "second"}, {"response": "third"}], null]);
        assert_eq!(column(&responses, "repeats"), repeats, "{file}");
    }
    for (file, path, more, cause) in [
        ("id,response\na,x\na,y", "questions", RECORDING, "a column named `repeat`"),
        ("question,response\nQ?,x\nQ?,y", "questions", RECORDING, "a column named `repeat`"),
        ("id,response,repeat\na,x,1\na,y,1", "questions", RECORDING, "is already on row 2"),
        ("id,question,response\na,Q?,x\na,Q?,y", "answers", "", "a column named `repeat`"),
        ("id,response,repeats\na,x,5", "questions", RECORDING, "holds a count"),
        (
            "question,expected,response,repeat\nQ?,5,x,1\nQ?,6,y,2",
            "answers",
            "",
            "make them the same",
        ),
    ] {
        user.write("answers", file);
        run(&user, "seal", path, more).exits(2).says(cause);
    }
}

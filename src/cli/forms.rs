//! The forms in which a result can be saved: a page, Markdown and CSV.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::Args;
use counterfoil_format::error::{Context as _, Result, bail};
use counterfoil_format::text;
use counterfoil_host::disk::{self, Readers};
use counterfoil_report::html::Frame;
use counterfoil_report::sheet::{Markdown, Sheet};
use serde::Serialize;

use super::Context;
use super::output::{self, Fill};

/// Where to write a page.
#[derive(Args, Default)]
pub(super) struct PageArg {
    /// Write a self-contained page to FILE, or to standard output for -
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

/// Where to write each form.
#[derive(Args)]
pub(super) struct FormArgs {
    #[command(flatten)]
    page: PageArg,
    /// Write Markdown, as for a CI summary, to FILE or -
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,
    /// Write a table for a spreadsheet to FILE or -
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
}

/// How to draw one result in each form.
pub(super) struct Forms<T> {
    pub text: fn(&mut dyn Sheet, &T),
    pub html: fn(&T, &Frame) -> String,
    pub csv: fn(&T, &mut dyn Write) -> io::Result<()>,
}

impl PageArg {
    /// Writes the page if one was asked for, and does `emit` unless the page took its place.
    /// `draw` gives the page, and whether it is confidential.
    pub fn emit(
        &self,
        context: &Context,
        draw: impl FnOnce() -> Result<(String, bool)>,
        emit: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let printed = takes_output(context, &[&self.html])?;
        if let Some(path) = &self.html {
            let (page, confidential) = draw()?;
            save(context, path, &|out| out.write_all(page.as_bytes()), confidential)?;
        }
        if printed { Ok(()) } else { emit() }
    }
}

impl FormArgs {
    pub fn is_given(&self) -> bool {
        self.paths().iter().any(|path| path.is_some())
    }

    /// Refuses forms that would overwrite each other, before any work is done.
    pub fn check(&self, context: &Context) -> Result<()> {
        takes_output(context, &self.paths()).map(drop)
    }

    /// Writes each form that was asked for, and prints the result unless one of them took its place.
    pub fn emit<T: Serialize>(
        &self,
        context: &Context,
        result: &T,
        forms: Forms<T>,
        command: String,
        confidential: bool,
    ) -> Result<()> {
        if let Some(path) = &self.page.html {
            let page = (forms.html)(result, &Frame { command, ..Frame::default() });
            save(context, path, &|out| out.write_all(page.as_bytes()), confidential)?;
        }
        if let Some(path) = &self.markdown {
            let mut markdown = Markdown::default();
            (forms.text)(&mut markdown, result);
            save(context, path, &|out| out.write_all(markdown.0.as_bytes()), confidential)?;
        }
        if let Some(path) = &self.csv {
            // Excel reads a file as UTF-8 only if it starts with this mark.
            let mark = if is_output(path) { "" } else { "\u{feff}" };
            let table = |out: &mut dyn Write| {
                out.write_all(mark.as_bytes()).and_then(|()| (forms.csv)(result, out))
            };
            save(context, path, &table, confidential)?;
        }
        match takes_output(context, &self.paths())? {
            true => Ok(()),
            false => context.emit(result, |screen| (forms.text)(screen, result)),
        }
    }

    fn paths(&self) -> [&Option<PathBuf>; 3] {
        [&self.page.html, &self.markdown, &self.csv]
    }
}

/// A source as a page may name it in a command: with no password and no local folder, and quoted.
pub(super) fn source_word(source: &str) -> String {
    let public = match url::Url::parse(source).ok().filter(|url| url.has_host()) {
        Some(url) => format!("{}{}", url.origin().ascii_serialization(), url.path()),
        None => {
            Path::new(source).file_name().map_or(".".into(), |name| name.to_string_lossy().into())
        }
    };
    text::shell_path(&public)
}

/// The words of a command that name its sources, and stand for what the reader must bring.
pub(super) fn trust_words<'a>(
    from: impl IntoIterator<Item = &'a str>,
    keys: usize,
    harness: bool,
) -> String {
    let from = from.into_iter().map(|source| format!(" --from {}", source_word(source)));
    let keys = if keys > 1 { " --key KEY --key OTHER_KEY" } else { " --key KEY" };
    from.collect::<String>() + keys + if harness { " --harness YOUR_COPY" } else { "" }
}

fn is_output(path: &Path) -> bool {
    path == Path::new("-")
}

/// Whether one of these forms, which are HTML, Markdown and CSV in that order, goes to standard output.
fn takes_output(context: &Context, forms: &[&Option<PathBuf>]) -> Result<bool> {
    let paths: Vec<&PathBuf> = forms.iter().copied().flatten().collect();
    let printed = paths.iter().any(|path| is_output(path));
    if let Some(twice) =
        paths.iter().find(|path| paths.iter().filter(|other| other == path).count() > 1)
    {
        bail!(
            Input,
            "two forms would be written to {}; give each a file of its own",
            twice.display()
        );
    }
    if printed && context.json {
        bail!(Input, "--json takes standard output, so name a file in place of -");
    }
    for (path, own) in forms.iter().zip(["html", "md", "csv"]) {
        path.iter().filter(|path| !is_output(path)).try_for_each(|path| check_output(path, own))?;
    }
    Ok(printed)
}

/// Refuses to write a file of the type `own` over one of another type that may be evidence, so that
/// a slip such as `--html audit.zip` costs nothing.
pub(super) fn check_output(path: &Path, own: &str) -> Result<()> {
    let kept = ["zip", "db", "json", "jsonl", "eval", "toml", "csv", "tsv"];
    let is = |kind: &&str| path.extension().is_some_and(|found| found.eq_ignore_ascii_case(kind));
    if is_output(path) {
        bail!(Input, "this cannot go to standard output; name a file in place of -");
    }
    if path.is_dir() || path.exists() && kept.iter().any(is) && !is(&own) {
        bail!(Input, "{} is not a file to overwrite; name a new one", path.display());
    }
    Ok(())
}

fn save(context: &Context, path: &Path, fill: Fill, confidential: bool) -> Result<()> {
    if is_output(path) {
        return output::print(fill);
    }
    let unwritten = disk::cannot_write(path);
    // A link, a pipe or a device is written through, not replaced.
    if path.symlink_metadata().is_ok_and(|found| !found.is_file()) {
        let written = File::create(path).and_then(|file| output::buffered(file, fill));
        return written.or_unfinished(unwritten);
    }
    let readers = if confidential { Readers::Owner } else { Readers::Anyone };
    disk::replace(path, readers, |file| output::buffered(file, fill).or_unfinished(unwritten))?;
    context.note(format_args!(
        "wrote {}{}",
        path.display(),
        if confidential { ", which is confidential" } else { "" }
    ));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::source_word;

    #[test]
    fn a_page_names_no_folder_or_password_and_its_command_runs_nothing_else() {
        assert_eq!(source_word("/home/ana/audit.zip"), "audit.zip");
        assert_eq!(
            source_word("https://ana:pw@example.org/log?token=1"),
            "https://example.org/log"
        );
        assert_eq!(source_word("it's $(x).zip"), r"'it'\''s $(x).zip'");
        assert_eq!(source_word("a/--unconfined"), "./--unconfined");
    }
}

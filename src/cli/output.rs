//! Writing a result as it is made, so that a long one is never held whole.

use std::io::{self, BufWriter, Write};

use counterfoil_format::error::{Context as _, Result};
use counterfoil_format::text;
use counterfoil_rules::Reader;
use counterfoil_rules::blocks::Blocks;
use serde::Serialize;

/// Writes a result to wherever it is to go.
pub(super) type Fill<'a> = &'a dyn Fn(&mut dyn Write) -> io::Result<()>;

/// Writes through a buffer.
pub(super) fn buffered(out: impl Write, fill: Fill) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(256 << 10, out);
    fill(&mut out).and_then(|()| out.flush())
}

/// Prints text that is already safe and has no styles. A reader that has gone away is no error.
pub(super) fn print(fill: Fill) -> Result<()> {
    match buffered(io::stdout().lock(), fill) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.or_unfinished("cannot write the output"),
    }
}

pub(super) fn print_json(value: &impl Serialize) -> Result<()> {
    print(&|out| {
        serde_json::to_writer_pretty(EscapingControls(&mut *out), value)?;
        writeln!(out)
    })
}

/// Prints JSON that is laid out already, and may be long.
pub(super) fn print_json_text<'a>(open: &dyn Fn() -> Result<Reader<'a>>) -> Result<()> {
    print(&|out| {
        Blocks::new("the JSON", open()?)
            .try_for_each(|block| EscapingControls(&mut *out).write_all(&block?))
    })
}

/// JSON escapes the low control codes only, and a terminal obeys the others too.
struct EscapingControls<W>(W);

impl<W: Write> Write for EscapingControls<W> {
    /// The JSON writer never splits a character between two writes.
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut done = 0;
        // The first bytes of all those other codes, in UTF-8.
        for at in memchr::memchr3_iter(0x7f, 0xc2, 0xe2, bytes) {
            let start = bytes[at..bytes.len().min(at + 3)].utf8_chunks().next();
            let found = start.and_then(|start| start.valid().chars().next());
            if let Some(code) = found.filter(|found| text::is_control(*found)) {
                self.0.write_all(&bytes[done..at])?;
                write!(self.0, "\\u{:04x}", u32::from(code))?;
                done = at + code.len_utf8();
            }
        }
        self.0.write_all(&bytes[done..]).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_holds_no_control_code_and_reads_back_the_same() {
        let (all, mut out) = (String::from_iter('\0'..'\u{3000}'), Vec::new());
        serde_json::to_writer(EscapingControls(&mut out), &all).unwrap();
        assert!(!str::from_utf8(&out).unwrap().contains(text::is_control));
        assert_eq!(serde_json::from_slice::<String>(&out).unwrap(), all);
    }
}

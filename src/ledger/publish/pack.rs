//! A view in one zip file, which verifies offline.

use std::io::{BufReader, BufWriter, Seek, Write};
use std::path::Path;

use counterfoil_format::error::{Context, Result};
use counterfoil_host::disk::{self, Readers};
use counterfoil_host::source::Pack;
use counterfoil_report::site::Publication;
use counterfoil_verify::progress;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use crate::ledger::release::View;

/// Writes every member of a view, and returns the size of the pack.
pub fn pack(view: &View, path: &Path) -> Result<u64> {
    let mut bytes = 0;
    let readers = if view.is_private() { Readers::Owner } else { Readers::Anyone };
    disk::replace(path, readers, |file| {
        bytes = write(view, file, |file| file.set_len(0).and_then(|()| file.rewind()))
            .map_err(|error| error.about(path.display()))?;
        Ok(())
    })?;
    Ok(bytes)
}

/// The same into something that `empty` can empty again.
pub(super) fn write<W: Write + Seek>(
    view: &View,
    out: &mut W,
    empty: impl Fn(&mut W) -> std::io::Result<()>,
) -> Result<u64> {
    let unpacked = zip(view, CompressionMethod::Deflated, &mut *out)?;
    // Evidence that deflates as a bomb does is stored as it is, or no reader would take it.
    if !Pack::may_expand(out.stream_position()?, unpacked.into()) {
        empty(out)?;
        zip(view, CompressionMethod::Stored, &mut *out)?;
    }
    Ok(out.stream_position()?)
}

/// Returns the size of what the zip holds.
fn zip(view: &View, method: CompressionMethod, file: impl Write + Seek) -> Result<u64> {
    let total = view.members().filter_map(|location| view.size_of(&location)).sum();
    let bar = progress::bytes("Packing", total);
    let (mut zip, mut unpacked) = (ZipWriter::new(BufWriter::new(file)), 0);
    for location in view.members() {
        let size = view.size_of(&location).unwrap_or_default();
        let options =
            SimpleFileOptions::DEFAULT.compression_method(method).large_file(size >= 1 << 31);
        zip.start_file(location.path(), options).or_unfinished("cannot write")?;
        let block = size.clamp(8 << 10, 256 << 10) as usize;
        let mut member = BufReader::with_capacity(block, view.member(&location)?);
        unpacked += std::io::copy(&mut member, &mut bar.wrap_write(&mut zip))?;
    }
    zip.finish().or_unfinished("cannot write")?.flush()?;
    Ok(unpacked)
}

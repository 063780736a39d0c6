//! One run as a BagIt 1.0 bag (RFC 8493), for an archive.
//!
//! `data/run.zip` is the pack, which proves everything. `data/KIND/` repeats the evidence
//! as plain files, for a reader who no longer has this program.

use std::fmt::Write as _;
use std::fs;
use std::io::Read;
use std::path::Path;

use counterfoil_format::error::{Context, Result, bail};
use counterfoil_format::log::note::VerifierKey;
use counterfoil_format::object::{Listing, Series, Tree};
use counterfoil_format::text;
use counterfoil_host::disk::{self, Readers, cannot_write};
use counterfoil_host::source::{can_lay_out, lay_out};
use counterfoil_report::site::{Offered, Publication};
use counterfoil_verify::harness::PartialCopy;
use counterfoil_verify::release_state::{Notice, ReleaseState};
use counterfoil_verify::source::Source;
use jiff::Timestamp;
use rayon::prelude::*;
use sha2::{Digest, Sha512};

use crate::ledger::release::View;

/// Where a bag holds its pack.
pub const PACK: &str = "data/run.zip";
const README: &str = "data/README.txt";

/// Writes the bag to a new folder, whole or not at all, and returns the number of files in its payload.
pub fn bag(
    view: &View,
    offered: &Offered,
    key: &VerifierKey,
    folder: &Path,
    now: Timestamp,
) -> Result<usize> {
    if folder.symlink_metadata().is_ok() {
        bail!(
            Input,
            "{} already exists, and a bag needs a folder of its own. Give -o the name of a new folder",
            folder.display()
        );
    }
    let parent = disk::parent(folder);
    let readers = if view.is_private() { Readers::Owner } else { Readers::Anyone };
    let draft = disk::draft_folder(parent, readers);
    let draft = draft.or_unfinished(cannot_write(folder))?;
    let (top, source): (_, &dyn Source) = (draft.path(), view);
    let mut listing = Listing::default();
    for (&kind, address) in &offered.run.objects {
        if let Some(bytes) = source.encoded(address)? {
            listing.mount(&format!("data/{kind}"), &Tree::decode(kind, &bytes)?)?;
        }
    }
    for copy in PartialCopy::all(source, offered.address, view.entries())? {
        listing.mount(&format!("data/partial-{}", copy.tree.address().short()), &copy.tree)?;
    }
    // Validators disagree about these names in a manifest, so such files are in the pack alone,
    // as are those that this system cannot hold.
    let portable =
        |path: &str| !path.contains(|c| c == '%' || text::is_control(c)) && path.trim_end() == path;
    listing.folders.retain(can_lay_out);
    listing.files.retain(|file| can_lay_out(&file.path));
    listing.files.retain(|file| portable(&file.path) && source.stream(file.blob()).is_ok());
    lay_out(source, &listing, top)?;
    super::pack(view, &top.join(PACK))?;
    disk::write(&top.join(README), readme(view, offered, key)?.as_bytes())?;

    let payload: Vec<&str> =
        listing.files.iter().map(|file| &*file.path).chain([README, PACK]).collect();
    let (digests, bytes) = manifest(top, &payload)?;
    let info = format!(
        "Bag-Software-Agent: counterfoil {}\nBagging-Date: {}\nExternal-Identifier: {}\nPayload-Oxum: {bytes}.{}\n",
        env!("CARGO_PKG_VERSION"),
        now.strftime("%F"),
        offered.address,
        payload.len()
    );
    let tags = [
        ("bagit.txt", "BagIt-Version: 1.0\nTag-File-Character-Encoding: UTF-8\n"),
        ("bag-info.txt", &info),
        ("manifest-sha512.txt", &digests),
    ];
    tags.iter().try_for_each(|(name, text)| disk::write(&top.join(name), text.as_bytes()))?;
    let (digests, _) = manifest(top, &tags.map(|(name, _)| name))?;
    disk::write(&top.join("tagmanifest-sha512.txt"), digests.as_bytes())?;
    fs::rename(top, folder)
        .and_then(|()| disk::sync_folder(parent))
        .or_unfinished(cannot_write(folder))?;
    Ok(payload.len())
}

fn readme(view: &View, offered: &Offered, key: &VerifierKey) -> Result<String> {
    let series = (view as &dyn Source).object::<Series>(&offered.run.series);
    let mut lines = vec![
        format!("Run:    {}", offered.address),
        format!("Target: {}", series.map_or("(erased)".into(), |series| series.target)),
    ];
    let state = ReleaseState::of(view, offered.address, view.entries())?;
    if view.is_private() {
        lines.push("CONFIDENTIAL: this bag was written without the checks of a release.".into());
    }
    lines.extend(
        state
            .notices
            .iter()
            .map(Notice::fact)
            .map(|fact| format!("{}: {fact}", fact.topic().to_uppercase())),
    );
    lines.extend(
        offered.withheld.iter().map(|(kind, why)| format!("The {kind} is withheld: {why}")),
    );
    lines.extend(
        state.withheld_items.iter().map(|(id, why)| format!("The item {id} is withheld: {why}")),
    );
    lines.extend([
        String::new(),
        "run.zip holds this audit's evidence, and the signed log that it is in. The folders".into(),
        "beside it repeat that evidence as plain files. To reproduce the report:".into(),
        format!("  counterfoil verify run.zip --key {}", text::shell(&key.to_string())),
        "Check that key against one that you got from the auditor by another route.".into(),
    ]);
    Ok(lines.iter().flat_map(|line| [text::line(line), "\n".into()]).collect())
}

/// The manifest of some files, and their total size. Each file is made durable on the way.
fn manifest(top: &Path, paths: &[&str]) -> Result<(String, u64)> {
    let digest = |path: &&str| {
        let mut file = fs::File::options().read(true).write(true).open(top.join(path))?;
        let (mut hasher, mut block) = (Sha512::new(), vec![0; 64 << 10]);
        while let read @ 1.. = file.read(&mut block)? {
            hasher.update(&block[..read]);
        }
        disk::sync(&file)?;
        Ok((hex::encode(hasher.finalize()), file.metadata()?.len()))
    };
    let digests: Vec<_> = paths.par_iter().map(digest).collect::<std::io::Result<_>>()?;
    let mut lines = String::new();
    for (path, (digest, _)) in paths.iter().zip(&digests) {
        let _ = writeln!(lines, "{digest}  {path}");
    }
    Ok((lines, digests.iter().map(|(_, size)| size).sum()))
}

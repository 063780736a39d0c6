//! Tells a distant source what will be read next, so that it can fetch those files side by side.
//!
//! None of this reads anything for its caller, so it cannot change what a check finds.

use counterfoil_format::log::checkpoint::Checkpoint;
use counterfoil_format::log::tile::{Level, Tile};
use counterfoil_format::object::{Address, File, Kind, Run, Tree};
use counterfoil_format::witness::Witnessed;

use super::log::SMALL_LOG;
use super::{Location, Source, site};

/// What every reader of a log needs after its checkpoint, which for a short log is all of it.
pub fn log(source: &dyn Source) {
    if !source.is_distant() {
        return;
    }
    let Ok(head) = source.note().and_then(|note| Checkpoint::parse_unverified(&note)) else {
        return;
    };
    let partial = Tile::added(head.size.saturating_sub(1), head.size);
    let upper = (1..8).filter_map(|level| {
        Tile::at(Level::Hashes(level), head.size >> (8 * level) >> 8, head.size)
    });
    let mut wanted = Vec::from_iter(partial.chain(upper).map(Location::Tile));
    wanted
        .extend([Witnessed::NAME, site::KEY_CHANGES].map(|name| Location::Attachment(name.into())));
    if head.size <= SMALL_LOG {
        let tiles = [Level::Entries, Level::Hashes(0)].map(|level| Tile::all(level, head.size));
        wanted.push(Location::Runs);
        wanted.extend(tiles.into_iter().flatten().map(Location::Tile));
    }
    source.expect(&mut wanted.into_iter());
}

pub fn objects(source: &dyn Source, addresses: impl IntoIterator<Item = Address>) {
    source.expect(&mut addresses.into_iter().map(Location::Object));
}

/// Some objects, and the hints that say where they are logged.
pub fn logged(source: &dyn Source, addresses: impl IntoIterator<Item = Address>) {
    let both = |address| [Location::Object(address), Location::Index(address)];
    source.expect(&mut addresses.into_iter().flat_map(both));
}

/// The small files of some trees. A large one takes longer to send than to ask for.
pub fn files<'a>(
    source: &dyn Source,
    trees: impl IntoIterator<Item = &'a Tree>,
    is_wanted: impl Fn(&File) -> bool,
) {
    let files = trees.into_iter().flat_map(Tree::files);
    let files = files.filter(|file| (1..site::SMALL).contains(&file.size) && is_wanted(file));
    objects(source, files.map(|file| file.address));
}

/// These parts of some runs, with their files. It waits for the trees.
pub fn evidence<'a>(
    source: &dyn Source,
    runs: impl IntoIterator<Item = &'a Run>,
    kinds: &[Kind],
    is_wanted: impl Fn(&File) -> bool,
) {
    if !source.is_distant() {
        return;
    }
    let parts = runs.into_iter().flat_map(|run| &run.objects);
    let parts = parts.filter(|(kind, _)| kinds.contains(kind));
    let parts = std::collections::BTreeSet::from_iter(parts);
    objects(source, parts.iter().map(|(_, address)| **address));
    for (kind, address) in parts {
        files(source, &source.tree(*kind, address), &is_wanted);
    }
}

//! What a published site's addresses and answers mean, whoever fetches them.

use counterfoil_format::error::{Result, bail};
use counterfoil_format::object::Address;

use super::Location;

/// A file of this size or more is never a host's error page.
pub const SMALL: u64 = 1 << 20;

/// The list of its own files that `publish` keeps at a destination. No pack has one.
pub const WRITTEN: &str = "written.json";

/// An attachment that points to the changes of key, as `KIND ADDRESS` lines. It is only a hint.
pub const KEY_CHANGES: &str = "key-changes";

/// The pages at the top of a site.
const TOP_PAGES: [&str; 3] = ["index", "verify", "verifier"];

/// The ledger's folder, with no `/` at its end, and the run whose page the URL names, if it does.
/// `is_ledger` says whether `path` itself has a checkpoint, and is asked only if that matters.
pub fn top(
    path: &str,
    has_query: bool,
    is_ledger: impl Fn() -> bool,
) -> Result<(&str, Option<Address>)> {
    if has_query {
        bail!(
            Input,
            "the URL of a published ledger has no query; leave out the ? and what follows"
        );
    }
    // Many hosts redirect a page to its name without `.html`, and some add a slash.
    let whole = path.trim_end_matches('/');
    let (page, is_html) = whole.strip_suffix(".html").map_or((whole, false), |page| (page, true));
    let (folder, name) = page.rsplit_once('/').unwrap_or_default();
    let (above, kind) = folder.rsplit_once('/').unwrap_or_default();
    // A run's other pages have its address, a hyphen, and more.
    let start =
        name.split_once('-').filter(|_| !name.ends_with(".zip")).map_or(name, |(start, _)| start);
    Ok(match (kind, name, start.parse::<Address>()) {
        ("run", _, Ok(run)) => (above, Some(run)),
        ("target", _, Ok(_)) => (above, None),
        (_, "checkpoint", _) if !path.ends_with('/') => (folder, None),
        // A ledger's folder may itself have such a name.
        _ if TOP_PAGES.contains(&name) && (is_html || !is_ledger()) => (folder, None),
        _ if name.ends_with(".zip") && !is_ledger() => {
            bail!(Input, "that URL names a pack; download it, and name the file")
        }
        _ => (whole, None),
    })
}

/// Whether an HTTP status says that the site lacks this file, which is no error.
pub fn is_absent(status: u16, location: &Location) -> bool {
    // A bucket that may not be listed answers 403 for a file that it lacks.
    matches!(status, 403 | 404 | 410) && *location != Location::Checkpoint
}

/// Whether a body with the media type of HTML stands in for a missing file, by its first [`SMALL`]
/// bytes. Some hosts answer every missing path with a page and status 200. Evidence can be a page too.
pub fn is_stand_in(start: &[u8], location: &Location) -> Result<bool> {
    let is_page = (start.len() as u64) < SMALL && starts_with_tag(start);
    match location {
        Location::Checkpoint if is_page => bail!(Unfinished, "the server sent a web page instead"),
        Location::Object(address) => Ok(is_page && Address::of(start) != *address),
        _ => Ok(is_page),
    }
}

/// A tile's first byte is `<` now and then, but what follows is not text.
fn starts_with_tag(bytes: &[u8]) -> bool {
    let bytes = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes).trim_ascii_start();
    bytes.starts_with(b"<") && bytes.iter().all(|byte| *byte >= b' ' || byte.is_ascii_whitespace())
}

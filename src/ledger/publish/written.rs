//! `written.json`: the files at a destination that are ours to replace and delete.

use std::collections::BTreeMap;
use std::ops::Bound;

use serde::{Deserialize, Serialize};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Written {
    /// Where readers find the destination.
    pub url: Option<String>,
    /// The full tiles of a log of this size are all there. They never change, and are not listed.
    pub size: u64,
    /// Each file's version, or nothing if a publish was about to write it.
    pub files: BTreeMap<String, Option<String>>,
    /// The version of each part of the site whose files are all there, by their prefix.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub parts: BTreeMap<String, String>,
}

impl Written {
    /// The files whose paths start so, with their versions.
    pub fn under<'a>(
        &'a self,
        prefix: &'a str,
    ) -> impl Iterator<Item = (&'a String, &'a Option<String>)> {
        let from = self.files.range::<str, _>((Bound::Included(prefix), Bound::Unbounded));
        from.take_while(move |(path, _)| path.starts_with(prefix))
    }
}

//! Reads a `report.json` without holding its items.

use counterfoil_format::error::Result;
use serde::de::IgnoredAny;

use super::{ITEM_START, ITEMS_OPEN, JSON, Outline, no_json};
use crate::blocks::{Blocks, lines};
use crate::files::Files;

impl Outline {
    /// Accepts just what [`parse`](Self::parse) does. Of the lines that each hold one whole entry of a
    /// suite's list, only the first is kept, so what is left is valid only if the whole was.
    pub fn read(report: &dyn Files) -> Result<Self> {
        let (mut kept, mut entries, mut known) = (Vec::new(), None, Vec::new());
        for block in Blocks::new(JSON, report.open(JSON)?.ok_or_else(no_json)?) {
            for line in lines(&block?) {
                entries = match entries {
                    Some(before) if is_entry(line, &mut known) => Some(before + 1),
                    _ => (line == ITEMS_OPEN.as_bytes()).then_some(0_usize),
                };
                if entries <= Some(1) {
                    kept.extend(line);
                    kept.push(b'\n');
                }
            }
        }
        Self::parse(&kept)
    }
}

/// Whether the line is one JSON value and a comma. `known` is what followed a plain id in the last such line.
fn is_entry(line: &[u8], known: &mut Vec<u8>) -> bool {
    let id = line.strip_prefix(ITEM_START.as_bytes()).and_then(|rest| rest.strip_prefix(b"\""));
    let after_id = id.and_then(|id| {
        id[id.iter().position(|byte| !matches!(byte, b' '..=b'~') || b"\"\\".contains(byte))?..]
            .strip_prefix(b"\"")
            .filter(|rest| !rest.is_empty())
    });
    if after_id == Some(known) {
        return true;
    }
    let value = str::from_utf8(line).ok().and_then(|line| line.strip_suffix(','));
    let is_entry = value.is_some_and(|value| serde_json::from_str::<IgnoredAny>(value).is_ok());
    if let Some(rest) = after_id.filter(|_| is_entry) {
        *known = rest.into();
    }
    is_entry
}

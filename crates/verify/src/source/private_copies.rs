//! Objects that a verifier holds privately, laid under a published ledger.

use counterfoil_format::error::{Error, Result};
use counterfoil_format::log::Logged;
use counterfoil_format::object::Address;

use super::{Layers, Location, Source, Stream};

/// The first layer's log, with objects from any layer.
pub struct WithPrivateCopies<'a>(pub Layers<'a>);

impl Source for WithPrivateCopies<'_> {
    fn open(&self, location: &Location) -> Result<Option<Stream<'_>>> {
        match (location, &self.0.0[..]) {
            (Location::Object(_), _) | (_, []) => self.0.open(location),
            (_, [published, ..]) => published.open(location),
        }
    }

    fn wrong_bytes(&self, address: &Address) -> Error {
        self.0.wrong_bytes(address)
    }

    fn is_distant(&self) -> bool {
        self.0.is_distant()
    }

    fn expect(&self, locations: &mut dyn Iterator<Item = Location>) {
        self.0.expect(locations);
    }

    fn expect_logged(&self, entries: &[&Logged]) {
        self.0.expect_logged(entries);
    }

    fn is_working_ledger(&self) -> bool {
        self.0.0.iter().any(|source| source.is_working_ledger())
    }

    fn is_ledger(&self) -> bool {
        self.0.0.iter().any(|source| source.is_ledger())
    }

    fn is_pack(&self) -> bool {
        self.0.0.first().is_some_and(|published| published.is_pack())
    }

    fn is_whole(&self) -> bool {
        self.0.0.first().is_some_and(|published| published.is_whole())
    }
}

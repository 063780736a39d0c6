//! What a number counts, so that `$30` is not `30 days`, nor `$850 a week` `$850 a month`.
//!
//! A number that says nothing of itself fits any measure: only a plain clash is a mismatch.

/// What the entries of a `units` list may stand for. From `minute` on they are periods.
pub const UNITS: [&str; 9] =
    ["money", "cents", "percent", "minute", "hour", "day", "week", "month", "year"];

/// The periods of a time of day.
pub const MORNING: u8 = 100;
pub const AFTERNOON: u8 = 101;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Default)]
pub struct Measure {
    pub sort: Sort,
    /// The period that it lasts, or for which it is paid. Zero if none is given.
    pub period: u8,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Default)]
pub enum Sort {
    #[default]
    Unknown,
    Money,
    /// Money that `settle` has yet to divide by a hundred.
    Cents,
    Percent,
    /// A duration, a time of day, or a small number in words.
    Count,
    /// A part of a date.
    Date,
    /// A part of the date on which the text says that its information was current.
    Stamp,
}

/// A time of day in digits, or none. It keeps 6:15 and 7:45 from giving the 6 and the 45 of 6:45.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Default)]
pub struct Clock(pub Option<(u8, u8)>);

impl Clock {
    pub fn fits(self, other: Self) -> bool {
        self.0.zip(other.0).is_none_or(|(own, other)| own == other)
    }
}

impl Measure {
    pub fn is_amount(self) -> bool {
        matches!(self.sort, Sort::Money | Sort::Percent)
    }

    pub fn is_time_of_day(self) -> bool {
        self.sort == Sort::Count && matches!(self.period, 0 | MORNING | AFTERNOON)
    }

    pub fn fits(self, other: Self) -> bool {
        let known = self.sort != Sort::Unknown && other.sort != Sort::Unknown;
        let clash = known && self.sort != other.sort && (self.is_amount() || other.is_amount());
        !clash && (self.period == other.period || self.period.min(other.period) == 0)
    }
}

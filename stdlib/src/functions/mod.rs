//! The built-in functions, one family to a file.

mod compiled;
mod datetimes;
mod miscellaneous;
pub mod numeric;
mod sequence;
mod strings;
mod substrings;

use crate::builtin::Family;
pub use substrings::{position, substring_from};

/// In the order of the reference.
pub const FAMILIES: &[Family] = &[
    Family { title: "Searching and cutting strings", builtins: substrings::BUILTINS },
    Family { title: "Changing strings", builtins: strings::BUILTINS },
    Family { title: "Numbers", builtins: numeric::BUILTINS },
    Family { title: "Dates and times", builtins: datetimes::BUILTINS },
    Family { title: "Casts and choices", builtins: compiled::EXPRESSIONS },
    Family { title: "Fields", builtins: compiled::FIELDS },
    Family { title: "Lists", builtins: compiled::LISTS },
    Family { title: "Databases", builtins: compiled::DATABASES },
    Family { title: "Miscellaneous", builtins: miscellaneous::BUILTINS },
    Family { title: "Broker properties", builtins: compiled::BROKER_PROPERTIES },
];

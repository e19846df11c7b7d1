//! Reading a number by a pattern.
//!
//! The affixes and separators must match and the whole text is used. The count of digits is free.

use esql_runtime::{Decimal, Result};

use super::{Affixes, NumberPattern, Place, invalid};
use crate::errors;

impl NumberPattern {
    pub fn parse(&self, text: &str) -> Result<Decimal> {
        // The text is tried as it stands first, because a blank or a pad character may belong to it.
        let attempts = [(text, false), (text, true), (text.trim_matches(' '), true)];
        let number = attempts.into_iter().find_map(|(text, unpad)| {
            self.read(text, &self.positive, unpad).or_else(|| Some(self.read(text, &self.negative, unpad)?.neg()))
        });
        number.ok_or_else(|| {
            invalid(format!("{} does not match the number pattern '{}'", errors::shown(&text.into()), self.source))
                .with_inserts([text.into(), self.source.as_str().into()])
        })
    }

    fn read(&self, text: &str, affixes: &Affixes, unpad: bool) -> Option<Decimal> {
        let fill = |place| {
            let padding = self.padding.filter(|padding| unpad && padding.place == place);
            move |character| padding.is_some_and(|padding| padding.fill == character)
        };
        let text = text.trim_start_matches(fill(Place::BeforePrefix)).trim_end_matches(fill(Place::AfterSuffix));
        let text = text.strip_circumfix(&affixes.prefix, &affixes.suffix)?;
        let text = text.trim_start_matches(fill(Place::AfterPrefix)).trim_end_matches(fill(Place::BeforeSuffix));
        let text = text.strip_prefix('+').filter(|_| *affixes == Affixes::default()).unwrap_or(text);

        let (whole, mut rest) = split_digits(text);
        let mut plain = Vec::with_capacity(text.len());
        plain.extend_from_slice(whole.as_bytes());
        if let Some(grouping) = self.digits.grouping.filter(|_| !self.group_separator.is_empty() && !whole.is_empty()) {
            let mut last_size = grouping.primary;
            while let Some(after) = rest.strip_prefix(&self.group_separator) {
                let (group, after) = split_digits(after);
                plain.extend_from_slice(group.as_bytes());
                (last_size, rest) = (group.len(), after);
            }
            // Otherwise `1,5` would pass for fifteen.
            if last_size != grouping.primary {
                return None;
            }
        }
        if let Some(after) = rest.strip_prefix(&self.decimal_separator) {
            let (fraction, after) = split_digits(after);
            plain.push(b'.');
            plain.extend_from_slice(fraction.as_bytes());
            rest = after;
        }
        if !(rest.is_empty() || rest.starts_with(['E', 'e'])) {
            return None;
        }
        plain.extend_from_slice(rest.as_bytes());
        Decimal::parse(&plain)
    }
}

fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

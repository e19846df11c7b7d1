//! Reading a number pattern.

use esql_runtime::Result;

use super::{Affixes, Digits, Exponent, Grouping, NumberPattern, Padding, Place, invalid};

const MAX_PATTERN_LEN: usize = 4096;
const GROUP_OPTION: &str = ":groupsep=";
const DECIMAL_OPTION: &str = ":decsep=";

/// What is wrong with a pattern.
type Fault = &'static str;

impl NumberPattern {
    pub fn compile(source: &str) -> Result<Self> {
        if source.len() > MAX_PATTERN_LEN {
            return Err(invalid(format!("a number pattern is limited to {MAX_PATTERN_LEN} bytes")));
        }
        let mut reader = Reader { rest: source, fill: None };
        reader.pattern().map_err(|fault| {
            let position = source[..source.len() - reader.rest.len()].chars().count() + 1;
            invalid(format!("the number pattern '{source}' {fault}, at character {position}"))
        })
    }
}

struct Reader<'a> {
    rest: &'a str,
    /// The pad character of the subpattern being read.
    fill: Option<(char, Place)>,
}

impl Reader<'_> {
    fn pattern(&mut self) -> Result<NumberPattern, Fault> {
        let source = self.rest.to_owned();
        let (positive, digits, padding) = self.subpattern()?;
        let written = if self.eat(";") && !self.at_options() { Some(self.subpattern()?.0) } else { None };
        // A negative subpattern that looks like the positive one would lose the sign.
        let negative = written.filter(|negative| *negative != positive).unwrap_or_else(|| Affixes {
            prefix: format!("-{}", positive.prefix.trim_prefix('+')),
            suffix: positive.suffix.clone(),
        });
        let (mut group_separator, mut decimal_separator) = (None, String::from("."));
        while !self.rest.is_empty() {
            if self.eat(GROUP_OPTION) {
                group_separator = Some(self.separator()?);
            } else if self.eat(DECIMAL_OPTION) {
                decimal_separator = self.separator()?;
            } else {
                return Err("has more than two subpatterns");
            }
        }
        let group_separator = group_separator.unwrap_or_else(|| if decimal_separator == "," { "" } else { "," }.into());
        Ok(NumberPattern { source, positive, negative, digits, padding, group_separator, decimal_separator })
    }

    fn subpattern(&mut self) -> Result<(Affixes, Digits, Option<Padding>), Fault> {
        let prefix = self.affix(Place::BeforePrefix, Place::AfterPrefix)?;
        let before_digits = self.rest.len();
        let digits = self.digits()?;
        let digits_width = before_digits - self.rest.len();
        let suffix = self.affix(Place::BeforeSuffix, Place::AfterSuffix)?;
        if self.at_digits() {
            return Err("has an unquoted 0, #, comma or point in its suffix");
        }
        let width = prefix.chars().count() + digits_width + suffix.chars().count();
        let padding = self.fill.take().map(|(fill, place)| Padding { fill, place, width });
        Ok((Affixes { prefix, suffix }, digits, padding))
    }

    fn affix(&mut self, before: Place, after: Place) -> Result<String, Fault> {
        let mut affix = String::new();
        while !(self.at_options() || self.at_digits() || self.rest.starts_with(';')) {
            if self.eat("*") {
                let fill = self.next().ok_or("has no pad character after its *")?;
                if self.fill.replace((fill, if affix.is_empty() { before } else { after })).is_some() {
                    return Err("asks for padding twice");
                }
            } else {
                self.literal(&mut affix)?;
            }
        }
        Ok(affix)
    }

    fn digits(&mut self) -> Result<Digits, Fault> {
        let whole = self.run_of(&['0', '#', ',']);
        let has_point = self.eat(".");
        let fraction = self.run_of(&['0', '#']);
        let count = |tokens: &str| tokens.bytes().filter(|&token| token != b',').count();
        let (max_whole, max_fraction) = (count(&whole), fraction.len());
        if max_whole + max_fraction == 0 {
            return Err("needs a 0 or a #");
        }
        let mut min_whole = count(whole.trim_start_matches(['#', ',']));
        let min_fraction = fraction.trim_end_matches('#').len();
        // `#.##` writes a half as 0.5, though `#.00` writes .50.
        if has_point && min_whole + min_fraction == 0 {
            min_whole = max_whole.min(1);
        }
        let sizes: Vec<usize> = whole.split(',').skip(1).map(str::len).collect();
        let grouping = match sizes[..] {
            _ if sizes.contains(&0) => return Err("has a comma with no digit after it"),
            [] => None,
            [primary] => Some(Grouping { primary, secondary: primary }),
            [.., secondary, primary] => Some(Grouping { primary, secondary }),
        };
        let always_point = has_point && max_fraction == 0;
        Ok(Digits {
            min_whole,
            max_whole,
            min_fraction,
            max_fraction,
            always_point,
            grouping,
            exponent: self.exponent(),
        })
    }

    /// An E with no digits after it, as in `0.00EUR`, starts the suffix.
    fn exponent(&mut self) -> Option<Exponent> {
        let after_letter = self.rest.strip_prefix(['E', 'e'])?;
        if !after_letter.trim_prefix(['+', '-']).starts_with(['0', '#']) {
            return None;
        }
        let (letter, always_signed) = (self.next()?, self.run_of(&['+', '-']) == "+");
        Some(Exponent { letter, always_signed, min_digits: self.run_of(&['0', '#']).trim_start_matches('#').len() })
    }

    fn separator(&mut self) -> Result<String, Fault> {
        let mut separator = String::new();
        while !self.at_options() {
            self.literal(&mut separator)?;
        }
        Ok(separator)
    }

    /// Takes one character, a doubled quote, or a quoted run.
    fn literal(&mut self, out: &mut String) -> Result<(), Fault> {
        let mut quoted = false;
        loop {
            if self.eat("''") {
                out.push('\'');
            } else if self.eat("'") {
                quoted = !quoted;
            } else {
                out.push(self.next().ok_or("has an unclosed quote")?);
            }
            if !quoted {
                return Ok(());
            }
        }
    }

    /// At an option, or at the end.
    fn at_options(&self) -> bool {
        self.rest.is_empty() || self.rest.starts_with(GROUP_OPTION) || self.rest.starts_with(DECIMAL_OPTION)
    }

    fn at_digits(&self) -> bool {
        self.rest.starts_with(['0', '#', ',', '.'])
    }

    fn run_of(&mut self, tokens: &[char]) -> String {
        let (run, rest) = self.rest.split_at(self.rest.len() - self.rest.trim_start_matches(tokens).len());
        self.rest = rest;
        run.to_owned()
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn next(&mut self) -> Option<char> {
        let character = self.rest.chars().next()?;
        self.rest = &self.rest[character.len_utf8()..];
        Some(character)
    }
}

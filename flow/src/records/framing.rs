//! The ways in which a stream is cut into records: the Record detection of IBM's FileInput node.

use std::num::NonZeroUsize;
use std::str::FromStr;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Framing {
    /// LF or CR LF, in the stream's code page.
    Lines,
    /// Each document of the domain.
    Parsed,
    /// The last record may be shorter.
    Fixed(NonZeroUsize),
    /// `delimiter` is not empty. After a last infix delimiter comes an empty record, and after a postfix one nothing.
    Delimited { delimiter: Vec<u8>, is_infix: bool },
}

impl Framing {
    /// The delimiter is given as hexadecimal digits.
    pub fn delimited(hex: &str, is_infix: bool) -> Result<Self, String> {
        let delimiter = esql_runtime::domain::from_hex(hex).filter(|delimiter| !delimiter.is_empty());
        let delimiter = delimiter.ok_or("a delimiter is pairs of hexadecimal digits, such as 1E or 0D0A")?;
        Ok(Self::Delimited { delimiter, is_infix })
    }
}

impl FromStr for Framing {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.split_once(':') {
            None if text == "lines" => Ok(Self::Lines),
            None if text == "parsed" => Ok(Self::Parsed),
            Some(("fixed", len)) => {
                len.parse().map(Self::Fixed).map_err(|_| "a length is a number of bytes, from 1".into())
            }
            Some(("delimited", hex)) => Self::delimited(hex, false),
            _ => Err("write whole, lines, parsed, fixed:N or delimited:HEX".into()),
        }
    }
}

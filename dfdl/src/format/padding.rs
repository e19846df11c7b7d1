//! Trimming the pad characters of a text value, and adding them.

use super::{Charset, literal};
use crate::convert::Primitive;
use crate::schema::Properties;

#[derive(Default)]
pub struct Padding {
    character: Vec<u8>,
    /// The sides on which pad characters stand.
    is_before: bool,
    is_after: bool,
    trims_before: bool,
    trims_after: bool,
    /// The pad character is a number's zero, so the last one stays.
    pub is_digit: bool,
    pub pads: bool,
    pub truncates: bool,
    /// What a value that has no length of its own is padded to.
    pub min_length: u64,
}

impl Padding {
    pub fn compile(
        properties: &Properties,
        primitive: Primitive,
        min_length: u64,
        charset: &Charset,
    ) -> Result<Self, String> {
        let family = match primitive {
            Primitive::String | Primitive::HexBinary => "String",
            Primitive::Boolean => "Boolean",
            Primitive::Date | Primitive::Time | Primitive::DateTime => "Calendar",
            _ => "Number",
        };
        let sides = [("left", (false, true)), ("right", (true, false)), ("center", (true, true))];
        let (is_before, is_after) = properties.choose(&format!("text{family}Justification"), &sides)?;
        let name = format!("text{family}PadCharacter");
        let character = literal::bytes_of(properties, &name, "%SP;", charset)?;
        let (trims, pads) =
            (properties.is("textTrimKind", ["none", "padChar"])?, properties.is("textPadKind", ["none", "padChar"])?);
        if (trims || pads) && (charset.count(&character) > 1 || character.is_empty()) {
            return Err(properties.fault(&name, "must be one character"));
        }
        let is_string = primitive == Primitive::String;
        Ok(Self {
            is_digit: family == "Number" && charset.bytes_of('0').is_ok_and(|zero| zero == character),
            character,
            is_before,
            is_after,
            trims_before: trims && is_before,
            trims_after: trims && is_after,
            pads,
            truncates: is_string && properties.is_yes("truncateSpecifiedLengthString")?,
            min_length: if is_string {
                min_length
            } else {
                properties.number::<u32>("textOutputMinLength", Some(0))?.into()
            },
        })
    }

    #[inline(always)]
    pub fn leading_len(&self, bytes: &[u8]) -> usize {
        match self.character[..] {
            _ if !self.trims_before => 0,
            [pad] => bytes.iter().take_while(|&&byte| byte == pad).count(),
            _ => {
                bytes.chunks(self.character.len()).take_while(|&one| one == self.character).count()
                    * self.character.len()
            }
        }
    }

    #[inline(always)]
    pub fn trim_end<'a>(&self, bytes: &'a [u8]) -> &'a [u8] {
        let padding = match self.character[..] {
            _ if !self.trims_after => 0,
            [pad] => bytes.iter().rev().take_while(|&&byte| byte == pad).count(),
            _ => {
                bytes.rchunks(self.character.len()).take_while(|&one| one == self.character).count()
                    * self.character.len()
            }
        };
        &bytes[..bytes.len() - padding]
    }

    #[inline(always)]
    pub fn trim<'a>(&self, bytes: &'a [u8]) -> &'a [u8] {
        let trimmed = self.trim_end(&bytes[self.leading_len(bytes)..]);
        if trimmed.is_empty() && self.is_digit { &bytes[..self.character.len().min(bytes.len())] } else { trimmed }
    }

    /// The byte that is trimmed, if any, provided that it is one byte and only the end is trimmed.
    pub fn only_trailing(&self) -> Option<Option<u8>> {
        match self.character[..] {
            _ if self.trims_before => None,
            _ if !self.trims_after => Some(None),
            [pad] => Some(Some(pad)),
            _ => None,
        }
    }

    pub fn character_len(&self) -> usize {
        self.character.len()
    }

    /// Adds `count` pad characters to a value.
    pub fn pad(&self, out: &mut Vec<u8>, count: usize) {
        let before = if self.is_before { count.div_ceil(1 + usize::from(self.is_after)) } else { 0 };
        out.extend(self.character.iter().cycle().take(count * self.character.len()));
        let end = out.len() - (count - before) * self.character.len();
        out[..end].rotate_right(before * self.character.len());
    }

    /// Whether a value that is too long loses its start, and not its end.
    pub fn cuts_start(&self) -> bool {
        !self.is_after
    }
}

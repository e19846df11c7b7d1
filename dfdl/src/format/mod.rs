//! A term's properties, compiled for one character set: every delimiter and pad character is bytes here.

mod charset;
mod delimiters;
mod escape;
mod finder;
mod literal;
mod padding;

use esql_runtime::Value;

pub use self::charset::Charset;
pub use self::delimiters::{Delimiters, Input, Scope};
pub use self::escape::{Escape, Scanned};
pub use self::finder::Finder;
pub use self::literal::{hex, text_of};
pub use self::padding::Padding;
use crate::convert::{Conversion, Primitive};
use crate::schema::Properties;

/// What a format is for.
pub enum Subject {
    Simple { primitive: Primitive, is_text: bool, is_nillable: bool, is_delimited: bool, min_length: u64 },
    Complex { is_nillable: bool },
    Sequence,
    Choice,
}

/// The properties that may be expressions, each with a value that stands in while the schema is checked.
const COMPUTABLE: [(&str, &str); 14] = [
    ("separator", ","),
    ("encoding", "UTF-8"),
    ("initiator", "<"),
    ("terminator", ">"),
    ("outputNewLine", "%CR;%LF;"),
    ("escapeCharacter", "/"),
    ("escapeEscapeCharacter", "/"),
    ("byteOrder", "bigEndian"),
    ("binaryFloatRep", "ieee"),
    ("textStandardDecimalSeparator", "."),
    ("textStandardGroupingSeparator", ","),
    ("textStandardExponentRep", "E"),
    ("textBooleanTrueRep", "true"),
    ("textBooleanFalseRep", "false"),
];

impl Subject {
    pub fn computable_properties(&self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::Sequence => &COMPUTABLE[..5],
            Self::Complex { .. } | Self::Choice => &COMPUTABLE[1..5],
            Self::Simple { primitive: Primitive::String | Primitive::HexBinary, .. } => &COMPUTABLE[1..7],
            Self::Simple { .. } => &COMPUTABLE[1..],
        }
    }

    pub fn may_be_escaped(&self) -> bool {
        matches!(self, Self::Simple { is_text: true, is_delimited: true, .. })
    }
}

pub struct Format {
    pub charset: &'static Charset,
    /// These three are in bits.
    pub leading_skip: u64,
    pub alignment: u64,
    pub trailing_skip: u64,
    pub initiator: Option<Delimiters>,
    pub terminator: Option<Delimiters>,
    pub separator: Option<Delimiters>,
    pub may_lack_final_terminator: bool,
    pub fill: u8,
    pub nil: Option<Nil>,
    /// The delimiters that an empty value has.
    pub when_empty: Framing,
    pub empty_is_error: bool,
    pub conversion: Conversion,
    pub is_text: bool,
    pub padding: Padding,
    pub escape: Option<Escape>,
}

/// Which of an element's initiator and terminator stand around its content.
#[derive(Clone, Copy, PartialEq)]
pub struct Framing {
    pub initiator: bool,
    pub terminator: bool,
}

impl Framing {
    pub const BOTH: Self = Self { initiator: true, terminator: true };
}

pub struct Nil {
    pub kind: NilKind,
    pub framing: Framing,
    /// A required element that is missing or empty is nil.
    pub is_default: bool,
}

pub enum NilKind {
    Literal(Delimiters),
    /// One character that fills the content.
    Repeated(Vec<u8>),
    Logical(Vec<Value>),
}

impl Format {
    pub fn compile(properties: &Properties, subject: &Subject) -> Result<Self, String> {
        let charset = Charset::of(properties)?;
        let delimiters = |name| Delimiters::compile(properties, name, charset);
        let unit = properties.choose("alignmentUnits", &[("bytes", 8), ("bits", 1)])?;
        let bits = |name, default| properties.number::<u32>(name, Some(default)).map(|count| u64::from(count) * unit);
        let alignment = match (properties.get("alignment"), subject) {
            (Some("implicit"), Subject::Simple { primitive, is_text: false, .. }) => {
                8 * primitive.binary_size(properties).unwrap_or(1)
            }
            (Some("implicit"), _) => 1,
            _ => bits("alignment", 1)?.max(1),
        };
        let mut format = Self {
            charset,
            leading_skip: bits("leadingSkip", 0)?,
            alignment,
            trailing_skip: bits("trailingSkip", 0)?,
            initiator: delimiters("initiator")?,
            terminator: delimiters("terminator")?,
            separator: if let Subject::Sequence = subject { delimiters("separator")? } else { None },
            may_lack_final_terminator: properties.is_yes("documentFinalTerminatorCanBeMissing")?,
            fill: literal::bytes_of(properties, "fillByte", "%#r00;", charset)?.last().copied().unwrap_or_default(),
            nil: None,
            when_empty: Framing::BOTH,
            empty_is_error: properties.is("emptyElementParsePolicy", ["treatAsEmpty", "treatAsAbsent"])?,
            conversion: Conversion::Bytes,
            is_text: false,
            padding: Padding::default(),
            escape: None,
        };
        match *subject {
            Subject::Simple { primitive, is_text, is_nillable, min_length, .. } => {
                format.conversion = Conversion::compile(properties, primitive, is_text, charset)?;
                format.is_text = is_text;
                format.when_empty = format.framing(properties, "emptyValueDelimiterPolicy")?;
                format.nil = is_nillable.then(|| format.nil(properties, Some(primitive))).transpose()?;
                if is_text {
                    format.padding = Padding::compile(properties, primitive, min_length, charset)?;
                }
                if subject.may_be_escaped() && !properties.or("escapeSchemeRef", "").is_empty() {
                    format.escape = Some(Escape::compile(properties, charset)?);
                }
            }
            Subject::Complex { is_nillable: true } => format.nil = Some(format.nil(properties, None)?),
            _ => {}
        }
        Ok(format)
    }

    /// A delimiter that the element lacks counts as there, so that most policies come to `BOTH`.
    fn framing(&self, properties: &Properties, name: &str) -> Result<Framing, String> {
        let policies =
            [("both", [true; 2]), ("none", [false; 2]), ("initiator", [true, false]), ("terminator", [false, true])];
        let [initiator, terminator] = properties.choose(name, &policies)?;
        Ok(Framing {
            initiator: initiator || self.initiator.is_none(),
            terminator: terminator || self.terminator.is_none(),
        })
    }

    fn nil(&self, properties: &Properties, primitive: Option<Primitive>) -> Result<Nil, String> {
        let written = properties.required("nilValue")?;
        let kind = match (properties.or("nilKind", "literalValue"), primitive) {
            (_, None) if written.trim() != "%ES;" => {
                return Err(properties.fault("nilValue", "must be %ES; for a complex element"));
            }
            ("literalValue", _) => NilKind::Literal(Delimiters::list(properties, "nilValue", written, self.charset)?),
            ("literalCharacter", Some(_)) => {
                NilKind::Repeated(literal::bytes_of(properties, "nilValue", "", self.charset)?)
            }
            ("logicalValue", Some(primitive)) => {
                let values = written.split_whitespace().map(|word| primitive.cast(&text_of(word)?.into()));
                let values = values.collect::<Result<_, _>>();
                NilKind::Logical(
                    values.map_err(|reason| properties.fault("nilValue", format_args!("fails: {reason}")))?,
                )
            }
            _ => return Err(properties.unsupported("nilKind")),
        };
        let framing = self.framing(properties, "nilValueDelimiterPolicy")?;
        Ok(Nil { kind, framing, is_default: properties.is_yes("useNilForDefault")? })
    }

    #[inline]
    pub fn has_delimiters(&self) -> bool {
        self.initiator.is_some() || self.terminator.is_some()
    }

    /// Whether anything is skipped before or after a term that starts at a whole byte.
    #[inline]
    pub fn has_spacing(&self) -> bool {
        self.leading_skip | self.trailing_skip != 0 || self.alignment > 8
    }

    pub fn counts_bits(&self) -> bool {
        !(self.leading_skip | self.trailing_skip).is_multiple_of(8) || !self.alignment.is_power_of_two()
    }
}

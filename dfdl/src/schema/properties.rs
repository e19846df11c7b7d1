//! The DFDL properties in scope for one term: layers, of which the first that has a property gives it.

use std::str::FromStr;
use std::sync::Arc;

use foldhash::HashMap;

use super::set::{Node, Place};

/// The properties of DFDL 1.0. Each is read where it applies; those in `LIMITED` are taken only at some values.
const KNOWN: &str = "\
    alignment alignmentUnits binaryBooleanFalseRep binaryBooleanTrueRep binaryCalendarEpoch binaryCalendarRep \
    binaryDecimalVirtualPoint binaryFloatRep binaryNumberCheckPolicy binaryNumberRep binaryPackedSignCodes bitOrder \
    byteOrder calendarCenturyStart calendarCheckPolicy calendarDaysInFirstWeek calendarFirstDayOfWeek \
    calendarLanguage calendarObserveDST calendarPattern calendarPatternKind calendarTimeZone choiceBranchKey \
    choiceDispatchKey choiceLength choiceLengthKind decimalSigned documentFinalTerminatorCanBeMissing \
    emptyElementParsePolicy emptyValueDelimiterPolicy encoding encodingErrorPolicy escapeBlockEnd escapeBlockStart \
    escapeCharacter escapeCharacterPolicy escapeEscapeCharacter escapeKind escapeSchemeRef extraEscapedCharacters \
    fillByte floating generateEscapeBlock hiddenGroupRef ignoreCase initiatedContent initiator inputValueCalc \
    leadingSkip length lengthKind lengthPattern lengthUnits nilKind nilValue nilValueDelimiterPolicy occursCount \
    occursCountKind occursStopValue outputNewLine outputValueCalc prefixIncludesPrefixLength prefixLengthType ref \
    representation separator separatorPosition separatorSuppressionPolicy sequenceKind terminator textBidi \
    textBidiNumeralShapes textBidiOrdering textBidiOrientation textBidiSymmetric textBidiTextOrdering textBidiShaped \
    textBidiTextShaped textBooleanFalseRep textBooleanJustification textBooleanPadCharacter textBooleanTrueRep \
    textCalendarJustification textCalendarPadCharacter textNumberCheckPolicy textNumberJustification \
    textNumberPadCharacter textNumberPattern textNumberRep textNumberRounding textNumberRoundingIncrement \
    textNumberRoundingMode textOutputMinLength textPadKind textStandardBase textStandardDecimalSeparator \
    textStandardExponentRep textStandardGroupingSeparator textStandardInfinityRep textStandardNaNRep \
    textStandardZeroRep textStringJustification textStringPadCharacter textTrimKind textZonedSignStyle trailingSkip \
    truncateSpecifiedLengthString useNilForDefault utf16Width";

const LIMITED: [(&str, &str); 7] = [
    ("bitOrder", "mostSignificantBitFirst"),
    ("escapeCharacterPolicy", "all"),
    ("floating", "no"),
    ("hiddenGroupRef", ""),
    ("inputValueCalc", ""),
    ("outputValueCalc", ""),
    ("textBidi", "no"),
];

/// The properties that one annotation, or one element's attributes, give.
pub struct Layer {
    values: HashMap<String, String>,
    pub place: Place,
}

impl Layer {
    /// The short form of a schema's element, or the attributes and `dfdl:property` children of an annotation.
    pub fn of(node: Node) -> Result<Self, String> {
        let attributes = if node.xml.is_dfdl { &node.xml.attributes } else { &node.xml.short_form };
        let spelt_out = node.children().filter(|child| child.name() == "property");
        let spelt_out = spelt_out.map(|child| (child.attribute("name").unwrap_or_default(), &*child.xml.text));
        let mut values = HashMap::default();
        for (name, value) in attributes.iter().map(|(name, value)| (&**name, &**value)).chain(spelt_out) {
            let (name, value) = modern(name, value);
            if !KNOWN.split(' ').any(|known| known == name) {
                return Err(node.fault(format_args!("the property '{name}' is not supported")));
            }
            values.insert(name.into(), value.into());
        }
        Ok(Self { values, place: node.place() })
    }

    pub fn reference(&self) -> Option<&str> {
        self.values.get("ref").map(String::as_str)
    }
}

/// IBM's toolkit still writes the names of the first edition of DFDL.
fn modern<'a>(name: &'a str, value: &'a str) -> (&'a str, &'a str) {
    let policy = "separatorSuppressionPolicy";
    match (name, value) {
        ("separatorPolicy", "required") => (policy, "never"),
        ("separatorPolicy", "suppressed") => (policy, "anyEmpty"),
        ("separatorPolicy", "suppressedAtEndLax") => (policy, "trailingEmpty"),
        ("separatorPolicy", "suppressedAtEndStrict") => (policy, "trailingEmptyStrict"),
        ("separatorPolicy", _) => (policy, value),
        ("textStandardExponentCharacter", _) => ("textStandardExponentRep", value),
        _ => (name, value),
    }
}

#[derive(Clone)]
pub struct Properties {
    pub layers: Vec<Arc<Layer>>,
    /// What expressions have given, which outranks the layers.
    computed: Vec<(&'static str, String)>,
    place: Place,
}

impl Properties {
    pub fn new(layers: Vec<Arc<Layer>>, place: Place) -> Self {
        Self { layers, computed: Vec::new(), place }
    }

    pub fn refuse_unsupported(&self) -> Result<(), String> {
        let is_refused = |(name, allowed): &&(&str, &str)| self.get(name).is_some_and(|value| value != *allowed);
        LIMITED.iter().find(is_refused).map_or(Ok(()), |(name, _)| Err(self.unsupported(name)))
    }

    pub fn set(&mut self, name: &'static str, value: &str) {
        self.computed.push((name, value.into()));
    }

    /// The value as it is written, and where.
    pub fn written(&self, name: &str) -> Option<(&str, &Place)> {
        self.layers.iter().find_map(|layer| Some((layer.values.get(name)?.as_str(), &layer.place)))
    }

    /// What stands between the braces, if the property is an expression.
    pub fn expression(&self, name: &str) -> Option<(&str, &Place)> {
        self.written(name).and_then(|(value, place)| Some((within_braces(value)?, place)))
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        if let Some((_, value)) = self.computed.iter().find(|(known, _)| *known == name) {
            return Some(value);
        }
        let (value, _) = self.written(name)?;
        Some(if value.starts_with("{{") { &value[1..] } else { value })
    }

    pub fn or<'a>(&'a self, name: &str, default: &'a str) -> &'a str {
        self.get(name).unwrap_or(default)
    }

    pub fn required(&self, name: &str) -> Result<&str, String> {
        self.get(name).ok_or_else(|| self.place.fault(format_args!("the property '{name}' is needed here")))
    }

    /// The meaning of the property's value. Without the property, the first.
    pub fn choose<T: Copy>(&self, name: &str, meanings: &[(&str, T)]) -> Result<T, String> {
        let value = self.or(name, meanings[0].0).trim();
        meanings
            .iter()
            .find(|meaning| meaning.0 == value)
            .map(|meaning| meaning.1)
            .ok_or_else(|| self.unsupported(name))
    }

    /// Whether the property has the second of its two values.
    pub fn is(&self, name: &str, [usual, other]: [&str; 2]) -> Result<bool, String> {
        self.choose(name, &[(usual, false), (other, true)])
    }

    pub fn is_yes(&self, name: &str) -> Result<bool, String> {
        self.is(name, ["no", "yes"])
    }

    pub fn number<T: FromStr>(&self, name: &str, default: Option<T>) -> Result<T, String> {
        match default {
            Some(default) if self.get(name).is_none() => Ok(default),
            _ => self.required(name)?.trim().parse().map_err(|_| self.unsupported(name)),
        }
    }

    pub fn unsupported(&self, name: &str) -> String {
        self.fault(name, "is not supported")
    }

    pub fn fault(&self, name: &str, reason: impl std::fmt::Display) -> String {
        let place = self.written(name).map_or(&self.place, |(_, place)| place);
        place.fault(format_args!("dfdl:{name}=\"{}\" {reason}", self.or(name, "")))
    }
}

/// The expression that a value is. Two opening braces stand for one that is text.
pub fn within_braces(value: &str) -> Option<&str> {
    value.trim().strip_prefix('{').filter(|rest| !rest.starts_with('{'))?.strip_suffix('}')
}

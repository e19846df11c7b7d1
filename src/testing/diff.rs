//! Comparing trees, and saying by field path where they differ.
//!
//! What no reader of a message can rely on is not a difference: prefixes, and the order of attributes and of the
//! members of a JSON object.

use std::collections::HashMap;
use std::fmt::Write;

use esql_runtime::domain::DomainId;
use esql_runtime::view::printable;
use esql_runtime::{Value, field_type};

use super::bless::bare;
use super::case::Place;
use super::field::Field;

const XMLNS: &str = "http://www.w3.org/2000/xmlns/";
/// A longer value is shown by the stretch around its first difference.
const SHOWN: usize = 80;

pub struct Difference {
    pub text: String,
    /// Where the test file gives the expected value, and the value that was there instead.
    pub correction: Option<(Place, Value)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    Whole,
    /// Only the fields that are expected are looked at, and text will do for a value of any type.
    Given,
}

/// The differences between two lists of children of the tree called `root`.
pub fn compare(
    root: &str,
    expected: &[Field],
    actual: &[Field],
    extent: Extent,
    ignore: &[PathPattern],
) -> Vec<Difference> {
    let root = Field { name: root.into(), ..Field::default() };
    let mut comparison =
        Comparison { path: vec![Step { field: &root, nth: 1, repeats: false }], extent, ignore, found: Vec::new() };
    if !comparison.is_ignored() {
        comparison.children(expected, actual);
    }
    comparison.found
}

struct Comparison<'a> {
    path: Vec<Step<'a>>,
    extent: Extent,
    ignore: &'a [PathPattern],
    found: Vec<Difference>,
}

#[derive(Clone, Copy)]
struct Step<'a> {
    field: &'a Field,
    nth: usize,
    repeats: bool,
}

type Key<'a> = (&'a str, &'a str, bool);

impl<'a> Comparison<'a> {
    fn children(&mut self, expected: &'a [Field], actual: &'a [Field]) {
        let (expected, actual) = (self.numbered(expected), self.numbered(actual));
        let mut unmatched: HashMap<_, _> =
            actual.iter().enumerate().map(|(place, &(field, nth))| ((self.key(field), nth), place)).collect();
        let repeated: std::collections::HashSet<_> =
            expected.iter().chain(&actual).filter(|(_, nth)| *nth == 2).map(|(field, _)| self.key(field)).collect();
        let (mut latest, mut is_in_order) = (0, true);
        for &(field, nth) in &expected {
            let key = self.key(field);
            self.path.push(Step { field, nth, repeats: repeated.contains(&key) });
            match unmatched.remove(&(key, nth)) {
                _ if self.is_ignored() => {}
                Some(place) => {
                    if field.is_xml() && !field.is_attribute() && self.path.len() > 2 {
                        if place < latest && std::mem::take(&mut is_in_order) {
                            self.report(format!("comes before {}, and should come after it", actual[latest].0.name));
                        }
                        latest = latest.max(place);
                    }
                    self.field(field, actual[place].0);
                }
                None if self.extent == Extent::Given && field.value.is_null() && field.children.is_empty() => {}
                None => self.report(format!("is missing; expected {}", described(field))),
            }
            self.path.pop();
        }
        for &(field, nth) in actual.iter().filter(|_| !unmatched.is_empty()) {
            let key = self.key(field);
            self.path.push(Step { field, nth, repeats: repeated.contains(&key) });
            if self.extent == Extent::Whole && unmatched.contains_key(&(key, nth)) && !self.is_ignored() {
                self.report(format!("is not expected; got {}", described(field)));
            }
            self.path.pop();
        }
    }

    fn field(&mut self, expected: &'a Field, actual: &'a Field) {
        let is_same = match (&expected.value, self.extent) {
            (Value::Null, Extent::Given) if !expected.children.is_empty() => true,
            // MQ pads its fields with blanks.
            (Value::Character(text), Extent::Given) if matches!(actual.domain, DomainId::MQMD | DomainId::MQRFH2) => {
                !actual.value.is_null() && bare(&actual.value).trim_end() == text.trim_end()
            }
            (Value::Character(text), Extent::Given) => !actual.value.is_null() && bare(&actual.value) == text.as_str(),
            (value, Extent::Given) => {
                !matches!(actual.value, Value::Character(_)) && bare(value) == bare(&actual.value)
            }
            (value, Extent::Whole) => {
                value.data_type() == actual.value.data_type() && bare(value) == bare(&actual.value)
            }
        };
        if !is_same {
            let (wanted, got) = (expected.value.literal().to_string(), actual.value.literal().to_string());
            let text = if wanted == got {
                format!("expected a {} but got a {}", expected.value.type_name(), actual.value.type_name())
            } else {
                let (wanted, got) = around_difference(&wanted, &got);
                format!("expected {wanted} but got {got}")
            };
            self.report(text);
            let correction = expected.place.clone().map(|place| (place, actual.value.clone()));
            self.found.last_mut().expect("one has just been added").correction = correction;
        } else if self.extent == Extent::Whole && json_shape(expected) != json_shape(actual) {
            self.report(format!("expected {} but got {}", json_shape(expected), json_shape(actual)));
        }
        self.children(&expected.children, &actual.children);
    }

    fn key(&self, field: &'a Field) -> Key<'a> {
        match self.extent {
            Extent::Whole => (&field.namespace, &field.name, field.is_attribute()),
            Extent::Given => ("", &field.name, false),
        }
    }

    /// Each field that counts, with its index among those of its name.
    fn numbered(&self, fields: &'a [Field]) -> Vec<(&'a Field, usize)> {
        let mut counts = HashMap::new();
        let counted = fields.iter().filter(|field| field.namespace.as_str() != XMLNS);
        counted
            .map(|field| (field, *counts.entry(self.key(field)).and_modify(|count| *count += 1).or_insert(1)))
            .collect()
    }

    fn is_ignored(&self) -> bool {
        self.ignore.iter().any(|pattern| matches(&pattern.0, &self.path))
    }

    fn report(&mut self, what: String) {
        let mut text = String::new();
        for Step { field, nth, repeats } in &self.path {
            let is_plain = field.name.starts_with(|c: char| c.is_alphabetic() || c == '_')
                && field.name.chars().all(|c| c.is_alphanumeric() || c == '_');
            text += if text.is_empty() { "" } else { "." };
            text += if field.is_attribute() { "(XMLNSC.Attribute)" } else { "" };
            if !field.namespace.is_empty() {
                _ = write!(text, "{{{}}}:", Value::from(field.namespace.clone()).literal());
            }
            match field.name.as_str() {
                "" => text.push('*'),
                name if is_plain => text += name,
                name => _ = write!(text, "\"{}\"", name.replace('"', "\"\"")),
            }
            if *repeats {
                _ = write!(text, "[{nth}]");
            }
        }
        self.found.push(Difference { text: printable(&format!("{text}: {what}")).into_owned(), correction: None });
    }
}

fn json_shape(field: &Field) -> &'static str {
    match field.kind {
        _ if field.domain != DomainId::JSON || !field.value.is_null() => "a value",
        field_type::JSON_ARRAY => "an array",
        field_type::NAME_VALUE if field.children.is_empty() => "null",
        _ => "an object",
    }
}

fn described(field: &Field) -> String {
    match field.children.len() {
        0 => around_difference(&field.value.literal().to_string(), "").0,
        1 => "a field with 1 child".into(),
        count => format!("a field with {count} children"),
    }
}

/// Two texts, each cut to the stretch where they first differ.
pub fn around_difference(a: &str, b: &str) -> (String, String) {
    let same = a.chars().zip(b.chars()).take_while(|(a, b)| a == b).count();
    let is_short = a.chars().count().max(b.chars().count()) <= SHOWN;
    let skip = if is_short { 0 } else { same.saturating_sub(SHOWN / 3) };
    let cut = |text: &str| {
        let mut rest = text.chars().skip(skip);
        let kept: String = rest.by_ref().take(SHOWN).collect();
        format!(
            "{}{}{}",
            if skip > 0 { "…" } else { "" },
            printable(&kept),
            if rest.next().is_some() { "…" } else { "" }
        )
    };
    (cut(a), cut(b))
}

/// A path whose fields, and all under them, are left out of a comparison.
pub struct PathPattern(Vec<Part>);

enum Part {
    /// `**`
    AnyDepth,
    /// `None` for `*`, and for no index.
    Step(Option<String>, Option<usize>),
}

impl PathPattern {
    /// Takes a path as a difference shows it. Field types and namespaces in it are passed over.
    pub fn new(text: &str) -> Result<Self, &'static str> {
        static STEP: std::sync::LazyLock<fancy_regex::Regex> = std::sync::LazyLock::new(|| {
            let step =
                r#"^(?:\([^)]*\))?(?:(?:\{[^}]*\}|[\w*]*):)?(?:"((?:[^"]|"")*)"|([^.\[\]"]+))(?:\[(\d*)\])?(?:\.|$)"#;
            fancy_regex::Regex::new(step).expect("the pattern is well formed")
        });
        let (mut parts, mut rest) = (Vec::new(), text);
        while !rest.is_empty() || parts.is_empty() {
            let step =
                STEP.captures(rest).ok().flatten().ok_or("this is not a path such as Root.XMLNSC.Order.Line[2].Id")?;
            let group = |number| step.get(number).map(|found| found.as_str());
            let index = group(3).and_then(|index| index.parse().ok());
            parts.push(match group(2) {
                Some("**") => Part::AnyDepth,
                Some("*") => Part::Step(None, index),
                name => Part::Step(name.map(Into::into).or(group(1).map(|name| name.replace("\"\"", "\""))), index),
            });
            rest = &rest[group(0).map_or(rest.len(), str::len)..];
        }
        const TREES: [&str; 4] = ["Root", "LocalEnvironment", "Environment", "ExceptionList"];
        if let Part::Step(Some(first), _) = &mut parts[0] {
            match TREES.into_iter().find(|tree| first.trim_prefix("Output") == *tree) {
                Some(tree) => *first = tree.into(),
                None => parts.insert(0, Part::Step(Some("Root".into()), None)),
            }
        }
        Ok(Self(parts))
    }
}

fn matches(pattern: &[Part], path: &[Step]) -> bool {
    match (pattern, path) {
        ([], []) => true,
        ([Part::AnyDepth, rest @ ..], _) => (0..=path.len()).any(|skipped| matches(rest, &path[skipped..])),
        ([Part::Step(name, index), rest @ ..], [step, below @ ..]) => {
            name.as_ref().is_none_or(|name| name == step.field.name.as_str())
                && index.is_none_or(|index| index == step.nth)
                && matches(rest, below)
        }
        _ => false,
    }
}

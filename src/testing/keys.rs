//! Reading the tables of a test file, so that every refusal has its place.

use esql_runtime::{Decimal, Type, Value};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::case::Place;
use super::field::Field;

pub type Item<'t> = Spanned<DeValue<'t>>;

/// What is wrong with a test file.
pub struct Fault {
    pub place: Place,
    pub message: String,
}

pub type Reading<T> = Result<T, Fault>;

pub fn fault<T>(place: Place, message: impl Into<String>) -> Reading<T> {
    Err(Fault { place, message: message.into() })
}

pub fn wrong<T>(item: &Item, wanted: &str) -> Reading<T> {
    fault(item.span(), format!("expected {wanted} here, and not this {}", item.get_ref().type_str()))
}

/// A table whose keys are all known, and the one in which it finds those that it leaves out.
#[derive(Clone, Copy)]
pub struct Keys<'a> {
    own: &'a DeTable<'a>,
    defaults: Option<&'a DeTable<'a>>,
}

impl<'a> Keys<'a> {
    pub fn new(own: &'a DeTable<'a>, known: &[&[&str]]) -> Reading<Self> {
        let known = || known.iter().copied().flatten();
        let Some(key) = own.keys().find(|key| !known().any(|known| known == key.get_ref())) else {
            return Ok(Self { own, defaults: None });
        };
        let nearest =
            known().map(|known| (strsim::damerau_levenshtein(known, &key.get_ref().to_lowercase()), known)).min();
        let advice = match nearest {
            Some((..=2, near)) => format!("did you mean `{near}`?"),
            _ => format!("the keys here are {}", known().copied().collect::<Vec<_>>().join(", ")),
        };
        fault(key.span(), format!("unknown key `{}`; {advice}", key.get_ref()))
    }

    pub fn with_defaults(self, defaults: Self) -> Self {
        Self { defaults: Some(defaults.own), ..self }
    }

    /// Where the last value ends that comes before any `[test.table]` header. `text` is the file's.
    pub fn end(self, text: &str) -> usize {
        fn end_in(table: &DeTable, text: &str) -> usize {
            let end = |(key, item): (&Spanned<_>, &Item)| match item.get_ref() {
                _ if text[..key.span().start].rsplit('\n').next().is_some_and(|line| line.trim().starts_with('[')) => 0,
                DeValue::Table(inner) if !text[item.span()].starts_with('{') => end_in(inner, text),
                _ => item.span().end,
            };
            table.iter().map(end).max().unwrap_or(0)
        }
        end_in(self.own, text)
    }

    pub fn item(self, key: &str) -> Option<&'a Item<'a>> {
        self.own_and_default(key).next()
    }

    pub fn own_and_default(self, key: &str) -> impl DoubleEndedIterator<Item = &'a Item<'a>> {
        [self.own].into_iter().chain(self.defaults).filter_map(move |table| table.get(key))
    }

    pub fn read<T>(self, key: &str, read: impl FnOnce(&'a Item<'a>) -> Reading<T>) -> Reading<Option<T>> {
        self.item(key).map(read).transpose()
    }

    pub fn text(self, key: &str) -> Reading<Option<String>> {
        self.read(key, text)
    }

    /// The members of an array, for which one value alone will also do.
    pub fn list<T>(self, key: &str, read: impl FnMut(&'a Item<'a>) -> Reading<T>) -> Reading<Vec<T>> {
        self.item(key).map_or(&[][..], members).iter().map(read).collect()
    }

    /// A table of fields. Those of a test are laid over those of its file.
    pub fn fields(self, key: &str) -> Reading<Vec<Field>> {
        let mut all = Vec::new();
        for item in self.own_and_default(key).rev() {
            Field::overlay(&mut all, fields(item)?);
        }
        Ok(all)
    }
}

pub fn members<'a>(item: &'a Item<'a>) -> &'a [Item<'a>] {
    item.get_ref().as_array().map_or(std::slice::from_ref(item), |array| array)
}

pub fn table<'a>(item: &'a Item<'a>) -> Reading<&'a DeTable<'a>> {
    item.get_ref().as_table().map_or_else(|| wrong(item, "a table"), Ok)
}

pub fn text(item: &Item) -> Reading<String> {
    item.get_ref().as_str().map_or_else(|| wrong(item, "a string"), |text| Ok(text.to_owned()))
}

pub fn integer(item: &Item) -> Reading<i64> {
    let Some(integer) = item.get_ref().as_integer() else { return wrong(item, "a whole number") };
    i64::from_str_radix(integer.as_str(), integer.radix())
        .or_else(|_| fault(item.span(), "this is too large for an INTEGER"))
}

pub fn boolean(item: &Item) -> Reading<bool> {
    item.get_ref().as_bool().map_or_else(|| wrong(item, "true or false"), Ok)
}

pub fn hex(item: &Item) -> Reading<Vec<u8>> {
    let digits: String = text(item)?.split_whitespace().collect();
    match esql_stdlib::typed_literal(Type::Blob, &digits) {
        Ok(Value::Blob(bytes)) => Ok(bytes.to_vec()),
        _ => fault(item.span(), "expected pairs of hexadecimal digits here"),
    }
}

/// The only entry of a table, if that has this key.
pub fn sole<'a>(item: &'a Item<'a>, key: &str) -> Option<&'a Item<'a>> {
    item.get_ref().as_table().filter(|table| table.len() == 1)?.get(key)
}

pub fn scalar<'a>(item: &'a Item<'a>) -> Reading<Value> {
    let typed = |kind, text: &str| {
        esql_stdlib::typed_literal(kind, text).or_else(|error| fault(item.span(), &error.root_cause().text))
    };
    match item.get_ref() {
        DeValue::String(_) => text(item).map(Value::from),
        DeValue::Integer(_) => integer(item).map(Value::from),
        DeValue::Boolean(truth) => Ok((*truth).into()),
        // As in ESQL, only an exponent makes a FLOAT.
        DeValue::Float(number) => match Decimal::parse_literal(number.as_str().as_bytes()) {
            Some(decimal) if !number.as_str().contains(['e', 'E']) => Ok(decimal.into()),
            _ => typed(Type::Float, number.as_str()),
        },
        DeValue::Datetime(moment) => match (moment.date, moment.time, moment.offset) {
            (Some(date), None, _) => typed(Type::Date, &date.to_string()),
            (None, ..) => typed(Type::Time, &moment.to_string()),
            (Some(date), Some(time), None) => typed(Type::Timestamp, &format!("{date} {time}")),
            _ => chrono::DateTime::parse_from_rfc3339(&moment.to_string())
                .map(|moment| Value::GmtTimestamp(moment.naive_utc()))
                .or_else(|error| fault(item.span(), error.to_string())),
        },
        _ if let Some(digits) = sole(item, "hex") => hex(digits).map(Value::from),
        _ if is_null(item) => Ok(Value::Null),
        _ => wrong(item, "a string, number, boolean, date, { hex = \"...\" } or { null = true }"),
    }
}

fn is_null(item: &Item) -> bool {
    sole(item, "null").is_some_and(|null| null.get_ref().as_bool() == Some(true))
}

/// A table's entries as fields, in order. An array repeats its field.
pub fn fields<'a>(item: &'a Item<'a>) -> Reading<Vec<Field>> {
    let mut all = Vec::new();
    for (name, entry) in table(item)? {
        for member in members(entry) {
            let mut field = Field { name: name.get_ref().as_ref().into(), ..Field::default() };
            if !member.get_ref().is_table() {
                (field.value, field.place) = (scalar(member)?, Some(member.span()));
            } else if sole(member, "hex").is_some() || is_null(member) {
                field.value = scalar(member)?;
            } else {
                field.children = fields(member)?;
            }
            all.push(field);
        }
    }
    Ok(all)
}

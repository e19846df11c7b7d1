//! Finding a message among an application's schemas by its name: `{uri}:name`, `{}:name` or `name`.

use std::path::Path;
use std::sync::Arc;

use esql_runtime::message::NATIVE_ENCODING;
use esql_runtime::models::Models;
use esql_runtime::{CodePage, Exception, Result, Text};
use memchr::memmem;

use crate::model::Model;
use crate::schema::{self, Document, SchemaSet};
use crate::variants::Variants;

const NAMES_SHOWN: usize = 12;

/// What a message's headers give the variables `dfdl:encoding`, `dfdl:byteOrder` and `dfdl:binaryFloatRep`.
#[derive(Clone, Copy, PartialEq)]
pub struct Encoding {
    pub code_page: CodePage,
    pub is_little_endian: bool,
    pub has_hex_floats: bool,
}

impl Encoding {
    /// `mask` is MQ's Encoding, or 0.
    pub fn new(code_page: CodePage, mask: i64) -> Self {
        let mask = Self::mask_or_native(mask);
        Self { code_page, is_little_endian: mask & 0xF == 2, has_hex_floats: mask & 0xF00 == 0x300 }
    }

    pub fn mask_or_native(mask: i64) -> i64 {
        if mask == 0 { NATIVE_ENCODING } else { mask }
    }
}

struct Message {
    schemas: SchemaSet,
    root: String,
    models: Variants<Encoding, Result<Arc<Model>>>,
}

pub fn model_of(models: &Models, set: &Text, name: &Text, encoding: Encoding) -> Result<Arc<Model>> {
    let message = models.compiled(set, name, || find(models, set, name))?;
    let compile = || schema::compile(&message.schemas, &message.root, encoding).map(Arc::new);
    message.models.get_or_add(&encoding, usize::MAX, compile).map_or_else(compile, Clone::clone)
}

/// Loads a message, and gives the reason if it cannot be used.
pub fn check(models: &Models, set: &str, name: &str) -> Result<()> {
    model_of(models, &set.into(), &name.into(), Encoding::new(CodePage::UTF8, 0)).map(drop)
}

/// The messages of a set, as `{uri}:name`: the global elements that the toolkit has marked as such, or else all.
pub fn messages(models: &Models, set: &str) -> Result<Vec<String>> {
    let mut found = Vec::new();
    for path in models.files().list(set)? {
        let Some(document) = dfdl_document(models, &path, "")? else { continue };
        for element in document.root.schema_children("element") {
            let name = format!("{{{}}}:{}", document.namespace(), element.attribute("name").unwrap_or_default());
            if !found.iter().any(|(known, _)| *known == name) {
                found.push((name, element.is_message));
            }
        }
    }
    let any_is_marked = found.iter().any(|(_, is_message)| *is_message);
    Ok(found.into_iter().filter(|(_, is_message)| *is_message == any_is_marked).map(|(name, _)| name).collect())
}

/// The namespace, if one is given, and the local name.
pub fn split_name(name: &str) -> (Option<&str>, &str) {
    match name.trim().strip_prefix('{').and_then(|rest| rest.split_once('}')) {
        Some((namespace, local)) => (Some(namespace), local.trim_start_matches(':')),
        None => (None, name.trim()),
    }
}

fn find(models: &Models, set: &str, name: &str) -> Result<Message> {
    let (namespace, local) = split_name(name);
    if local.is_empty() {
        return match &messages(models, set)?[..] {
            [only] if !split_name(only).1.is_empty() => find(models, set, only),
            names => Err(not_found("no DFDL message is named".into(), names)),
        };
    }
    let mut unreadable = None;
    for path in models.files().list(set)? {
        let document = match dfdl_document(models, &path, local) {
            Ok(Some(document)) => document,
            // A fault in another schema matters only if the message is in none of the rest.
            outcome => {
                unreadable = unreadable.or(outcome.err());
                continue;
            }
        };
        if namespace.is_none_or(|namespace| namespace == document.namespace())
            && document.root.schema_children("element").any(|element| element.attribute("name") == Some(local))
        {
            let schemas = SchemaSet::load(models, document)?;
            return Ok(Message { schemas, root: local.into(), models: Variants::default() });
        }
    }
    let text = format!("no DFDL schema has the message '{name}'");
    Err(unreadable.unwrap_or_else(|| not_found(text, &messages(models, set).unwrap_or_default())))
}

/// Most of a project's schemas describe XML, and are passed over without being parsed.
fn dfdl_document(models: &Models, path: &Path, word: &str) -> Result<Option<Arc<Document>>> {
    let text = schema::read_text(models, path)?;
    let has = |word: &str| memmem::find(text.as_bytes(), word.as_bytes()).is_some();
    (has(schema::DFDL_NAMESPACE) && has(word)).then(|| Document::load(models, path)).transpose()
}

pub const NOT_FOUND: i64 = 5801;

fn not_found(mut text: String, names: &[String]) -> Box<Exception> {
    let shown: Vec<_> = names.iter().take(NAMES_SHOWN).map(|name| name.trim_start_matches("{}:")).collect();
    text += &match names.len() {
        0 => "; no DFDL schema has been given, or found in the project".into(),
        1..=NAMES_SHOWN => format!("; the messages are {}", shown.join(", ")),
        count => format!("; the messages are {} and {} more", shown.join(", "), count - NAMES_SHOWN),
    };
    Exception::parser(NOT_FOUND, text)
}

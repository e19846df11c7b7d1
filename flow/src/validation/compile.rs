//! Compiling a set of schemas.
//!
//! The library's compiled form cannot be shared between threads. So the texts are gathered once, and each thread that
//! validates compiles them for itself.

use std::cell::RefCell;
use std::ops::Range;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::{Arc, Weak};

use esql_runtime::domain::Options;
use esql_runtime::models::Models;
use esql_runtime::{Exception, Result};
use roxmltree::Node;
use xsd_schema::validation::{SchemaValidator, ValidationFlags};
use xsd_schema::{EmbeddedLoader, SchemaError, SchemaLoader, SchemaResult, SchemaSet, SchemaSetBuilder};

use super::NO_SCHEMAS;
use super::documents::{self, Document, SCHEMA};
use crate::markup::escaped;

/// The library keeps every name that it meets in a message. Past this many bytes of them, it is started afresh.
const MOST_NAME_BYTES: usize = 8 << 20;

self_cell::self_cell!(
    pub struct Compiled {
        owner: SchemaSet,
        #[not_covariant]
        dependent: SchemaValidator,
    }
);

/// The schemas of one set. All that the library can load is here, under names of our making.
#[derive(Clone, Debug)]
struct Sources(Arc<[Source]>);

#[derive(Debug)]
struct Source {
    location: String,
    path: PathBuf,
    text: String,
    /// One that is only included takes its namespace from what includes it.
    is_root: bool,
}

struct Kept {
    sources: Weak<[Source]>,
    compiled: Rc<Compiled>,
    name_limit: usize,
}

thread_local! {
    static KEPT: RefCell<Vec<Kept>> = const { RefCell::new(Vec::new()) };
}

/// The schemas of the options' WSDL, or else those of their message set.
pub fn schemas(models: &Models, options: &Options) -> Result<Rc<Compiled>> {
    let sources = models.compiled(&options.message_set, &options.wsdl, || {
        let compiled = |roots: &[PathBuf]| Sources::gather(models, roots).and_then(|it| it.compiled().map(|_| it));
        let all = models.files().list(&options.message_set);
        if options.wsdl.is_empty() {
            return compiled(&all?);
        }
        // A WSDL may import a namespace by a URL, or by no location, and count on the application to have it.
        let wsdl = vec![PathBuf::from(options.wsdl.as_str())];
        compiled(&wsdl).or_else(|fault| compiled(&[wsdl, all.unwrap_or_default()].concat()).map_err(|_| fault))
    })?;
    sources.compiled()
}

impl Sources {
    fn gather(models: &Models, roots: &[PathBuf]) -> Result<Self> {
        let (documents, mut sources) = (documents::gather(models.files(), roots).map_err(unusable)?, Vec::new());
        let imported_by_wsdl = documents.iter().filter(|it| it.is_wsdl).flat_map(|it| &it.links).map(|link| link.1);
        let imported_by_wsdl: Vec<_> = imported_by_wsdl.collect();
        for (index, document @ Document { path, .. }) in documents.iter().enumerate() {
            let text = document.relinked(location_of, grouped_patterns(document)?);
            if !document.is_wsdl {
                let has_namespace =
                    || documents::parse(&text).is_ok_and(|it| it.root_element().has_attribute("targetNamespace"));
                let is_root = roots.contains(path) || imported_by_wsdl.contains(&index) && has_namespace();
                sources.push(Source { location: location_of(index), path: path.clone(), text, is_root });
                continue;
            }
            let parsed = documents::parse(&text).map_err(unusable)?;
            for schema in parsed.descendants().filter(|node| node.has_tag_name((SCHEMA, "schema"))) {
                let location = location_of(format_args!("{index}-{}", sources.len()));
                sources.push(Source { location, path: path.clone(), text: standing_alone(schema), is_root: true });
            }
        }
        if sources.is_empty() {
            return Err(unusable("there is no XML schema to validate against".into()));
        }
        Ok(Self(sources.into()))
    }

    fn compiled(&self) -> Result<Rc<Compiled>> {
        let name_bytes = |compiled: &Compiled| compiled.borrow_owner().name_table.heap_bytes();
        KEPT.with_borrow_mut(|kept| {
            kept.retain(|it| it.sources.strong_count() > 0 && name_bytes(&it.compiled) < it.name_limit);
            let sources = Arc::downgrade(&self.0);
            if let Some(known) = kept.iter().find(|it| it.sources.ptr_eq(&sources)) {
                return Ok(known.compiled.clone());
            }
            let set = self.compile().map_err(|error| unusable(self.with_paths(&error)))?;
            let compiled = Rc::new(Compiled::new(set, |set| SchemaValidator::new(set, ValidationFlags::default())));
            kept.push(Kept {
                sources,
                compiled: compiled.clone(),
                name_limit: name_bytes(&compiled) + MOST_NAME_BYTES,
            });
            Ok(compiled)
        })
    }

    fn compile(&self) -> SchemaResult<SchemaSet> {
        let mut builder = SchemaSetBuilder::with_loader(Box::new(self.clone()));
        for source in self.0.iter().filter(|source| source.is_root) {
            builder.try_add(&source.location)?;
        }
        let set = builder.compile()?.into_schema_set();
        // The library would report a type that is missing only when a message needs it, as a fault of the message.
        let of_elements = set.arenas.elements.values().filter_map(|it| it.deferred_type_error.as_ref());
        let of_lists = set.arenas.simple_types.values().filter_map(|it| it.deferred_item_type_error.as_ref());
        if let Some(missing) = of_elements.chain(of_lists).next() {
            return Err(SchemaError::structural("src-resolve", &missing.message, set.locate(missing.source.as_ref())));
        }
        Ok(set)
    }

    fn with_paths(&self, error: &SchemaError) -> String {
        let name = |text: String, source: &Source| text.replace(&source.location, &source.path.to_string_lossy());
        self.0.iter().fold(error.to_string(), name).replace("project:///", "")
    }
}

impl SchemaLoader for Sources {
    /// The library has the schemas of `xml:lang` and XLink in it.
    fn load(&self, location: &str) -> SchemaResult<String> {
        match self.0.iter().find(|source| source.location == location) {
            Some(source) => Ok(source.text.clone()),
            None if EmbeddedLoader.can_load(location) => EmbeddedLoader.load(location),
            None => Err(SchemaError::resolution("the application has no such file")),
        }
    }

    fn can_load(&self, _: &str) -> bool {
        true
    }
}

/// The library takes the pattern `a|b` to mean `^a|b$`, which matches far too much. It takes `(a|b)` rightly.
fn grouped_patterns(document: &Document) -> Result<Vec<(Range<usize>, String)>> {
    let parsed = documents::parse(&document.text).map_err(unusable)?;
    let patterns = parsed.descendants().filter(|node| node.has_tag_name((SCHEMA, "pattern")));
    let choices = patterns.filter_map(|node| node.attribute_node("value")).filter(|it| it.value().contains('|'));
    Ok(choices.map(|it| (it.range_value(), format!("({})", &document.text[it.range_value()]))).collect())
}

fn location_of(place: impl std::fmt::Display) -> String {
    format!("project:///{place}.source")
}

/// The text of a schema that is inside a WSDL, with the prefixes that it inherits, and on the lines that it has there.
fn standing_alone(schema: Node) -> String {
    let whole = schema.document().input_text();
    let text = &whole[schema.range()];
    let (name, rest) = text.split_at(text.find(|it: char| it.is_whitespace() || it == '>' || it == '/').unwrap_or(0));
    let start_tag =
        &whole[schema.range().start..schema.first_child().map_or(schema.range().end, |it| it.range().start)];
    let mut alone = "\n".repeat(whole[..schema.range().start].matches('\n').count()) + name;
    for namespace in schema.namespaces() {
        let attribute = namespace.name().map_or("xmlns".into(), |prefix| format!("xmlns:{prefix}"));
        if !start_tag.split(&attribute).skip(1).any(|after| after.trim_start().starts_with('=')) {
            alone += &format!(" {attribute}=\"{}\"", escaped(namespace.uri(), true));
        }
    }
    alone + rest
}

fn unusable(reason: String) -> Box<Exception> {
    Exception::parser(NO_SCHEMAS, reason)
}

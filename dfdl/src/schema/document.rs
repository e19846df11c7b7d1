//! One schema file, reduced to its XML Schema and DFDL elements.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use esql_runtime::models::Models;
use esql_runtime::{CodePage, Result, Text};

use super::invalid;

pub const DFDL_NAMESPACE: &str = "http://www.ogf.org/dfdl/dfdl-1.0/";
pub const SCHEMA_NAMESPACE: &str = "http://www.w3.org/2001/XMLSchema";
const TOOLKIT_NAMESPACE: &str = "http://www.ibm.com/schema/extensions";
const MAX_NESTING: usize = 400;

pub struct Document {
    pub path: PathBuf,
    pub root: Xml,
}

pub struct Xml {
    pub name: String,
    /// As against XML Schema's.
    pub is_dfdl: bool,
    /// Those in no namespace.
    pub attributes: Vec<(String, String)>,
    /// Those in DFDL's namespace.
    pub short_form: Vec<(String, String)>,
    /// The toolkit has marked it as the root of a document.
    pub is_message: bool,
    pub children: Vec<Xml>,
    pub text: String,
    pub line: usize,
    /// The default namespace has an empty prefix.
    pub prefixes: Arc<[(String, String)]>,
}

pub fn read_text(models: &Models, path: &Path) -> Result<Text> {
    let about = |reason: &dyn std::fmt::Display| invalid(format!("{}: {reason}", path.display()));
    let bytes = models.files().read(path).map_err(|error| about(&error))?;
    CodePage::decode_xml(&bytes).map_err(|exception| about(&exception.text))
}

impl Document {
    /// A file is parsed once, however many messages use it.
    pub fn load(models: &Models, path: &Path) -> Result<Arc<Self>> {
        models.compiled(&Text::EMPTY, &Text::from(&*path.to_string_lossy()), || {
            let about = |reason: &dyn std::fmt::Display| invalid(format!("{}: {reason}", path.display()));
            let text = read_text(models, path)?;
            let parsed = roxmltree::Document::parse(&text).map_err(|error| about(&error))?;
            if !parsed.root_element().has_tag_name((SCHEMA_NAMESPACE, "schema")) {
                return Err(about(&"it is not an XML Schema"));
            }
            if is_deeper_than(parsed.root_element(), MAX_NESTING) {
                return Err(about(&format_args!("its elements are nested more than {MAX_NESTING} deep")));
            }
            let root = Lines { text: &text, offset: 0, line: 1 }.convert(parsed.root_element(), &Arc::default());
            Ok(Self { path: path.to_owned(), root })
        })
    }

    pub fn namespace(&self) -> &str {
        self.root.attribute("targetNamespace").unwrap_or_default()
    }
}

fn is_deeper_than(element: roxmltree::Node, levels: usize) -> bool {
    levels == 0 || element.children().any(|child| child.is_element() && is_deeper_than(child, levels - 1))
}

/// Counts lines as the elements are met, in order.
struct Lines<'t> {
    text: &'t str,
    offset: usize,
    line: usize,
}

impl Lines<'_> {
    fn convert(&mut self, node: roxmltree::Node, inherited: &Arc<[(String, String)]>) -> Xml {
        let start = node.range().start.max(self.offset);
        self.line += memchr::memchr_iter(b'\n', &self.text.as_bytes()[self.offset..start]).count();
        self.offset = start;
        let declared = || node.namespaces().map(|space| (space.name().unwrap_or_default(), space.uri()));
        let prefixes = if declared().eq(inherited.iter().map(|(prefix, uri)| (&**prefix, &**uri))) {
            inherited.clone()
        } else {
            declared().map(|(prefix, uri)| (prefix.into(), uri.into())).collect()
        };
        let attributes_in = |namespace| {
            let wanted = node.attributes().filter(|attribute| attribute.namespace() == namespace);
            wanted.map(|attribute| (attribute.name().into(), attribute.value().into())).collect()
        };
        let is_kept = |child: &roxmltree::Node| {
            matches!(child.tag_name().namespace(), Some(SCHEMA_NAMESPACE | DFDL_NAMESPACE))
                && child.tag_name().name() != "documentation"
        };
        let is_dfdl = node.tag_name().namespace() == Some(DFDL_NAMESPACE);
        Xml {
            name: node.tag_name().name().into(),
            is_dfdl,
            attributes: attributes_in(None),
            short_form: attributes_in(Some(DFDL_NAMESPACE)),
            is_message: node.attribute((TOOLKIT_NAMESPACE, "docRoot")) == Some("true"),
            text: node.children().filter(|child| is_dfdl && child.is_text()).filter_map(|text| text.text()).collect(),
            line: self.line,
            children: node.children().filter(is_kept).map(|child| self.convert(child, &prefixes)).collect(),
            prefixes,
        }
    }
}

impl Xml {
    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
    }

    pub fn schema_children<'x>(&'x self, name: &'static str) -> impl Iterator<Item = &'x Xml> {
        self.children.iter().filter(move |child| !child.is_dfdl && child.name == name)
    }

    pub fn annotations(&self) -> impl Iterator<Item = &Xml> {
        let notes = self.schema_children("annotation").flat_map(|annotation| annotation.schema_children("appinfo"));
        notes.flat_map(|note| &note.children).filter(|child| child.is_dfdl)
    }
}

//! Schema and WSDL documents, with all that they import. Only the application's files are read: nothing is fetched.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use esql_runtime::CodePage;
use esql_runtime::models::SchemaFiles;
use roxmltree::Node;

pub const SCHEMA: &str = "http://www.w3.org/2001/XMLSchema";
pub const WSDL: &str = "http://schemas.xmlsoap.org/wsdl/";

pub struct Document {
    pub path: PathBuf,
    /// Without its XML declaration, which may name another encoding.
    pub text: String,
    pub is_wsdl: bool,
    /// Each location that names a document, and the place of that in the list.
    pub links: Vec<(Range<usize>, usize)>,
}

/// The documents found so far. Copies of one file, which projects often hold, count as one.
struct Found<'a> {
    files: &'a dyn SchemaFiles,
    documents: Vec<Document>,
    by_path: HashMap<PathBuf, usize>,
    by_text: HashMap<String, usize>,
}

/// `roots`, and then what they lead to. A location that names no file is left as it is.
pub fn gather(files: &dyn SchemaFiles, roots: &[PathBuf]) -> Result<Vec<Document>, String> {
    let mut found = Found { files, documents: Vec::new(), by_path: HashMap::new(), by_text: HashMap::new() };
    roots.iter().try_for_each(|root| found.place_of(root).map(drop))?;
    let mut next = 0;
    while let Some((path, text)) = found.documents.get(next).map(|it| (it.path.clone(), it.text.clone())) {
        let parsed = parse(&text).map_err(|reason| about(&path, reason))?;
        let is_wsdl = parsed.root_element().has_tag_name((WSDL, "definitions"));
        if !is_wsdl && !parsed.root_element().has_tag_name((SCHEMA, "schema")) {
            return Err(about(&path, "this is neither an XML schema nor a WSDL 1.1 document".into()));
        }
        found.documents[next].is_wsdl = is_wsdl;
        for location in parsed.descendants().filter_map(location) {
            if let Some(target) = files.locate(&path, location.value().trim()) {
                let link = (location.range_value(), found.place_of(&target)?);
                found.documents[next].links.push(link);
            }
        }
        next += 1;
    }
    Ok(found.documents)
}

impl Found<'_> {
    fn place_of(&mut self, path: &Path) -> Result<usize, String> {
        if let Some(&place) = self.by_path.get(path) {
            return Ok(place);
        }
        let text = read(self.files, path).map_err(|reason| about(path, reason))?;
        let place = *self.by_text.entry(text).or_insert_with_key(|text| {
            self.documents.push(Document { path: path.into(), text: text.clone(), is_wsdl: false, links: Vec::new() });
            self.documents.len() - 1
        });
        self.by_path.insert(path.into(), place);
        Ok(place)
    }
}

fn about(path: &Path, reason: String) -> String {
    format!("{}: {reason}", path.display())
}

pub fn parse(text: &str) -> Result<roxmltree::Document<'_>, String> {
    crate::xml_file::parse(text).map_err(|error| error.to_string())
}

impl Document {
    /// Its text, with what `name` gives for each link, and with `others` in place of their ranges.
    pub fn relinked(&self, name: impl Fn(usize) -> String, mut others: Vec<(Range<usize>, String)>) -> String {
        others.extend(self.links.iter().map(|(range, target)| (range.clone(), name(*target))));
        others.sort_by_key(|(range, _)| range.start);
        let (mut text, mut at) = (String::new(), 0);
        for (range, replacement) in others {
            text.extend([self.text.get(at..range.start).unwrap_or_default(), &replacement]);
            at = range.end;
        }
        text + &self.text[at..]
    }
}

fn location<'a, 'text>(node: Node<'a, 'text>) -> Option<roxmltree::Attribute<'a, 'text>> {
    match (node.tag_name().namespace()?, node.tag_name().name()) {
        (SCHEMA, "import" | "include" | "redefine") => node.attribute_node("schemaLocation"),
        (WSDL, "import") => node.attribute_node("location"),
        _ => None,
    }
}

fn read(files: &dyn SchemaFiles, path: &Path) -> Result<String, String> {
    let bytes = files.read(path).map_err(|error| error.to_string())?;
    let text = CodePage::decode_xml(&bytes).map_err(|exception| exception.text)?;
    let declared = text.trim_start().strip_prefix("<?xml").filter(|rest| rest.starts_with(char::is_whitespace));
    Ok(declared.and_then(|rest| rest.split_once("?>")).map_or(text.as_str(), |(_, rest)| rest).to_owned())
}

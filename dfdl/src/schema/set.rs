//! A schema with all that it includes and imports, and the global names that they declare.

use std::sync::Arc;

use esql_runtime::Result;
use esql_runtime::models::Models;
use foldhash::HashMap;

use super::document::{Document, Xml};
use super::invalid;

/// The first file is the one that declares the message.
pub struct SchemaSet(Vec<File>);

pub struct File {
    pub document: Arc<Document>,
    /// Its own, or if it has none, that of the file which includes it.
    pub namespace: String,
}

impl SchemaSet {
    pub fn load(models: &Models, first: Arc<Document>) -> Result<Self> {
        let mut files = vec![File { namespace: first.namespace().into(), document: first }];
        let mut next = 0;
        while let Some(File { document, namespace }) = files.get(next) {
            let (from, outer) = (document.clone(), namespace.clone());
            for mention in &from.root.children {
                let Some(location) = mention.attribute("schemaLocation") else { continue };
                let refuse = |reason| invalid(format!("{}:{}: {reason}", from.path.display(), mention.line));
                if !matches!(&*mention.name, "include" | "import") {
                    return Err(refuse(format!("xs:{} is not part of DFDL", mention.name)));
                }
                let path = models.files().locate(&from.path, location);
                let path = path.ok_or_else(|| refuse(format!("the schema '{location}' is not found")))?;
                let document = Document::load(models, &path)?;
                let is_adopted = mention.name == "include" && document.namespace().is_empty();
                let namespace = if is_adopted { outer.clone() } else { document.namespace().into() };
                if !files.iter().any(|known| known.document.path == path && known.namespace == namespace) {
                    files.push(File { document, namespace });
                }
            }
            next += 1;
        }
        Ok(Self(files))
    }

    pub fn roots(&self) -> impl Iterator<Item = Node<'_>> {
        self.0.iter().map(|file| Node { xml: &file.document.root, file })
    }
}

/// An element of a schema, with its file.
#[derive(Clone, Copy)]
pub struct Node<'s> {
    pub xml: &'s Xml,
    pub file: &'s File,
}

pub type NodeKey = (*const Xml, *const File);

impl<'s> Node<'s> {
    pub fn name(self) -> &'s str {
        &self.xml.name
    }

    pub fn key(self) -> NodeKey {
        (self.xml, self.file)
    }

    pub fn attribute(self, name: &str) -> Option<&'s str> {
        self.xml.attribute(name)
    }

    /// All but annotations.
    pub fn children(self) -> impl Iterator<Item = Self> {
        self.xml.children.iter().filter(|xml| xml.name != "annotation").map(move |xml| Self { xml, ..self })
    }

    pub fn child(self, name: &str) -> Option<Self> {
        self.children().find(|child| child.name() == name)
    }

    pub fn annotations(self) -> impl Iterator<Item = Self> {
        self.xml.annotations().map(move |xml| Self { xml, ..self })
    }

    pub fn schema(self) -> Self {
        Self { xml: &self.file.document.root, ..self }
    }

    pub fn place(self) -> Place {
        let adopted = if self.file.document.namespace().is_empty() { &self.file.namespace } else { "" };
        Place {
            document: self.file.document.clone(),
            line: self.xml.line,
            prefixes: self.xml.prefixes.clone(),
            adopted: adopted.into(),
        }
    }

    pub fn fault(self, reason: impl std::fmt::Display) -> String {
        self.place().fault(reason)
    }
}

/// Where something is written, and what prefixes mean there.
#[derive(Clone)]
pub struct Place {
    document: Arc<Document>,
    line: usize,
    prefixes: Arc<[(String, String)]>,
    /// The namespace of names that have none.
    adopted: String,
}

impl Place {
    pub fn fault(&self, reason: impl std::fmt::Display) -> String {
        format!("{}:{}: {reason}", self.document.path.display(), self.line)
    }

    /// The namespace and the local part of a qualified name.
    pub fn expand(&self, name: &str) -> Result<(String, String), String> {
        let (prefix, local) = name.trim().split_once(':').unwrap_or(("", name.trim()));
        match self.prefixes.iter().find(|(known, _)| known == prefix) {
            Some((_, namespace)) if !namespace.is_empty() => Ok((namespace.clone(), local.into())),
            _ if prefix.is_empty() => Ok((self.adopted.clone(), local.into())),
            _ => Err(self.fault(format_args!("the prefix of '{name}' is not declared"))),
        }
    }
}

/// By the kind of declaration, the namespace and the name.
pub struct Globals<'s>(HashMap<(&'s str, String, String), Node<'s>>);

impl<'s> Globals<'s> {
    pub fn of(schemas: &'s SchemaSet) -> Self {
        let mut globals = HashMap::default();
        for node in schemas.roots().flat_map(|schema| schema.children().chain(schema.annotations())) {
            let kind = if node.name().ends_with("Type") { "type" } else { node.name() };
            if let Some(name) = node.attribute("name") {
                globals.entry((kind, node.file.namespace.clone(), name.into())).or_insert(node);
            }
        }
        Self(globals)
    }

    pub fn get(&self, kind: &'static str, (namespace, local): (String, String)) -> Option<Node<'s>> {
        self.0.get(&(kind, namespace, local)).copied()
    }

    pub fn find(&self, kind: &'static str, name: &str, place: &Place) -> Result<Node<'s>, String> {
        let missing = || place.fault(format_args!("no schema has the {kind} '{name}'"));
        self.get(kind, place.expand(name)?).ok_or_else(missing)
    }
}

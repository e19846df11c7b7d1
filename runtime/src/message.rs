//! A message assembly: the four trees that travel through a flow, and the shape of a message's root.

use chrono::NaiveDateTime;

use crate::codepage::CodePage;
use crate::domain::DomainId;
use crate::names::{Atom, Name};
use crate::tree::{Filter, NodeId, PackedFields, Position, Tree};
use crate::{Exception, ExceptionKind, Result, Text, Value, field_type};

/// MQENC_NATIVE on x86, which is what IBM's runtime records.
pub const NATIVE_ENCODING: i64 = 546;

/// The roots of the four trees. Whoever holds one across a collection pins them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Assembly {
    pub root: NodeId,
    pub local_environment: NodeId,
    pub environment: NodeId,
    pub exception_list: NodeId,
}

impl Assembly {
    /// Four empty trees.
    #[inline]
    pub fn new(tree: &mut Tree) -> Self {
        Self {
            root: tree.new_root(DomainId::MESSAGE),
            local_environment: tree.new_root(DomainId::NONE),
            environment: tree.new_root(DomainId::NONE),
            exception_list: tree.new_root(DomainId::NONE),
        }
    }

    /// Pins all four, and gives the mark for `Tree::unpin`.
    #[inline]
    pub fn pin(&self, tree: &mut Tree) -> usize {
        [self.root, self.local_environment, self.environment, self.exception_list].map(|root| tree.pin(root))[0]
    }
}

/// The fields of `Properties` that depend on how a message arrived.
#[derive(Clone, Debug, PartialEq)]
pub struct Properties {
    pub message_set: Text,
    pub message_type: Text,
    pub message_format: Text,
    pub encoding: i64,
    pub ccsid: i64,
    pub transactional: bool,
    pub persistence: bool,
    /// In GMT.
    pub creation_time: NaiveDateTime,
    pub priority: i64,
    pub reply_identifier: [u8; 24],
    pub reply_protocol: Text,
    pub content_type: Text,
}

impl Default for Properties {
    fn default() -> Self {
        Self {
            message_set: Text::EMPTY,
            message_type: Text::EMPTY,
            message_format: Text::EMPTY,
            encoding: NATIVE_ENCODING,
            ccsid: 1208,
            transactional: false,
            persistence: false,
            creation_time: NaiveDateTime::default(),
            priority: 0,
            reply_identifier: [0; 24],
            reply_protocol: "UNKNOWN".into(),
            content_type: Text::EMPTY,
        }
    }
}

/// The last Properties built. Most messages only copy theirs, so all share one packed form.
pub(crate) struct PackedProperties {
    properties: Properties,
    fields: PackedFields,
}

impl Properties {
    /// Adds the Properties folder to the root of a message.
    pub fn add_to(&self, tree: &mut Tree, root: NodeId) -> NodeId {
        let packed = tree.properties.take().filter(|packed| packed.properties == *self).unwrap_or_else(|| {
            let folder = tree.new_loose(Name::NONE, field_type::NAME, DomainId::PROPERTIES);
            self.add_fields(tree, folder);
            let fields = tree.packed_children(folder);
            tree.delete(folder);
            PackedProperties { properties: self.clone(), fields }
        });
        let folder = tree.append(root, DomainId::PROPERTIES.field_name(), field_type::NAME);
        tree.add_packed(folder, &packed.fields);
        tree.properties = Some(packed);
        folder
    }

    fn add_fields(&self, tree: &mut Tree, folder: NodeId) {
        let fields: [(&str, Value); _] = [
            ("MessageSet", self.message_set.clone().into()),
            ("MessageType", self.message_type.clone().into()),
            ("MessageFormat", self.message_format.clone().into()),
            ("Encoding", self.encoding.into()),
            ("CodedCharSetId", self.ccsid.into()),
            ("Transactional", self.transactional.into()),
            ("Persistence", self.persistence.into()),
            ("CreationTime", Value::GmtTimestamp(self.creation_time)),
            ("ExpirationTime", Value::Integer(-1)),
            ("Priority", self.priority.into()),
            ("ReplyIdentifier", self.reply_identifier.to_vec().into()),
            ("ReplyProtocol", self.reply_protocol.clone().into()),
            ("Topic", Value::Null),
            ("ContentType", self.content_type.clone().into()),
        ];
        for (name, value) in fields {
            tree.append_value(folder, name, value);
        }
        for identity in ["IdentitySource", "IdentityMapped"] {
            for part in ["Type", "Token", "Password", "IssuedBy"] {
                tree.append_value(folder, &format!("{identity}{part}"), "");
            }
        }
    }
}

impl Tree {
    /// The body of a message: the last child of its root that has a body's parser.
    #[inline]
    pub fn body_of(&mut self, root: NodeId) -> Result<Option<NodeId>> {
        let mut at = self.neighbour(root, Position::LastChild, &Filter::ANY)?;
        let mut stray = None;
        while let Some(child) = at {
            match self.domain(child) {
                domain if domain.is_body() => return Ok(Some(child)),
                DomainId::NONE => stray = stray.or(Some(child)),
                _ => {}
            }
            at = self.neighbour(child, Position::PreviousSibling, &Filter::ANY)?;
        }
        stray.map_or(Ok(None), |stray| Err(no_body(self.local_name(stray))))
    }

    /// The text of a field of the Properties under `root`, or nothing.
    pub fn property_text(&mut self, root: NodeId, name: &str) -> Result<Text> {
        let properties = self.child(root, &Filter::named(DomainId::PROPERTIES.field_name()))?;
        let field = properties.map_or(Ok(None), |properties| self.child_named(properties, name))?;
        Ok(match field.map(|field| self.own_value(field)) {
            Some(Value::Character(text)) => text.clone(),
            _ => Text::EMPTY,
        })
    }

    /// The CCSID and Encoding that the siblings before `body` give it. Properties outranks the other headers.
    #[inline]
    pub fn encoding_of(&mut self, body: NodeId) -> Result<(Option<i64>, Option<i64>)> {
        let (mut ccsid, mut encoding) = (None, None);
        let mut at = self.neighbour(body, Position::PreviousSibling, &Filter::ANY)?;
        while let Some(header) = at {
            let outranks = self.domain(header) == DomainId::PROPERTIES;
            let found = match self.properties.as_ref().filter(|packed| self.has_only_packed(header, &packed.fields)) {
                Some(PackedProperties { properties, .. }) => (Some(properties.ccsid), Some(properties.encoding)),
                // A caller may send a header of any name.
                None if matches!(
                    self.domain(header),
                    DomainId::HTTP_INPUT_HEADER
                        | DomainId::HTTP_REPLY_HEADER
                        | DomainId::HTTP_REQUEST_HEADER
                        | DomainId::HTTP_RESPONSE_HEADER
                ) =>
                {
                    (None, None)
                }
                None => {
                    (self.header_number(header, Atom::CODED_CHAR_SET_ID)?, self.header_number(header, Atom::ENCODING)?)
                }
            };
            (ccsid, encoding) = if outranks {
                (found.0.or(ccsid), found.1.or(encoding))
            } else {
                (ccsid.or(found.0), encoding.or(found.1))
            };
            at = self.neighbour(header, Position::PreviousSibling, &Filter::ANY)?;
        }
        Ok((ccsid, encoding))
    }

    /// A field that is absent, or is 0 or below (MQ's "inherit"), says nothing.
    #[inline(never)]
    fn header_number(&mut self, header: NodeId, name: Atom) -> Result<Option<i64>> {
        let Some(field) = self.child(header, &Filter::named(Name::plain(name)))? else { return Ok(None) };
        let number = match self.own_value(field) {
            Value::Null => return Ok(None),
            Value::Integer(number) => *number,
            Value::Character(text) if let Ok(number) = text.trim().parse() => number,
            other => {
                let (header, name) = (self.local_name(header), self.names.text(name));
                let text = format!("{header}.{name} must be an INTEGER, not this {}", other.type_name());
                return Err(Exception::parser(2328, text));
            }
        };
        Ok((number > 0).then_some(number))
    }

    /// The code page in which the body of a message is written.
    #[inline]
    pub fn code_page_of(&mut self, body: NodeId) -> Result<CodePage> {
        let parser = self.domain(body).parser()?;
        if !parser.has_code_page() {
            return Ok(CodePage::UTF8);
        }
        match (self.encoding_of(body)?, self.unchanged_bit_stream(body)) {
            ((Some(ccsid), encoding), _) => CodePage::new(ccsid, encoding.unwrap_or(0)),
            // Bytes that nothing has changed or relabelled stay as they are.
            ((None, _), Some(original)) => original.code_page_in(parser),
            ((None, _), None) => Ok(CodePage::UTF8),
        }
    }

    /// Adds an exception to an ExceptionList, in IBM's shape: each level holds its cause as its last child.
    pub fn add_exception(&mut self, list: NodeId, exception: &Exception) {
        let mut parent = list;
        for level in exception.chain() {
            parent = self.append_folder(parent, level.kind.level_name());
            let (file, line, function) = level.source.as_ref().map_or(("", 0, ""), |place| {
                (place.file.name.as_str(), place.file.line_and_column(place.span.start).0, &place.routine)
            });
            let node = level.node.clone().unwrap_or_default();
            let fields: [(&str, Value); _] = [
                ("File", file.into()),
                ("Line", (line as i64).into()),
                ("Function", function.into()),
                ("Type", node.node_type.into()),
                ("Name", node.name.into()),
                ("Label", node.label.into()),
                ("Catalog", level.catalog.as_str().into()),
                ("Severity", level.severity.into()),
                ("Number", level.number.into()),
                ("Text", level.text.as_str().into()),
            ];
            for (name, value) in fields {
                self.append_value(parent, name, value);
            }
            for value in &level.inserts {
                let insert = self.append_folder(parent, "Insert");
                let is_label = level.number == 2230;
                let (kind, text) = match value {
                    Value::Character(text) => (if is_label { 14 } else { 5 }, text.clone()),
                    Value::Integer(_) => (2, value.literal().to_string().into()),
                    _ => (5, value.literal().to_string().into()),
                };
                self.append_value(insert, "Type", Value::Integer(kind));
                self.append_value(insert, "Text", text);
            }
        }
    }
}

#[cold]
fn no_body(name: &Text) -> Box<Exception> {
    let text = format!(
        "the message has no body, and '{name}' under its root is not a domain such as XMLNSC or JSON; a REFERENCE to a field that does not exist yet points at the root, so CREATE FIELD first"
    );
    Exception::parser(2310, text).with_inserts([name.clone().into()])
}

impl ExceptionKind {
    pub fn level_name(self) -> &'static str {
        match self {
            Self::Recoverable => "RecoverableException",
            Self::Parser => "ParserException",
            Self::Conversion => "ConversionException",
            Self::Cast => "CastException",
            Self::Database => "DatabaseException",
            Self::User => "UserException",
            Self::Message => "MessageException",
            Self::Socket => "SocketException",
            Self::SocketTimeout => "SocketTimeoutException",
            Self::Configuration => "ConfigurationException",
            Self::Fatal => "FatalException",
        }
    }
}

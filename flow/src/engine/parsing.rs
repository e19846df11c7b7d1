//! The parser properties that many nodes have, and writing a message's body.

use std::io::Write;

use esql_runtime::domain::{DomainId, Options, Output};
use esql_runtime::message::Properties;
use esql_runtime::tree::{NodeId, Tree};
use esql_runtime::{CodePage, Result, Text, options};

use super::{Setup, Validation};
use crate::InputFormat;

const RETAINED: [(&str, i64); 3] = [
    ("parserXmlnscMixedContentRetainMode", options::MIXED_CONTENT_RETAIN_ALL),
    ("parserXmlnscCommentsRetainMode", options::COMMENTS_RETAIN_ALL),
    ("parserXmlnscProcessingInstructionsRetainMode", options::PROCESSING_INSTRUCTIONS_RETAIN_ALL),
];

impl Setup<'_> {
    /// The Input Message Parsing, Parser Options and Validation tabs. The domain is BLOB unless one is set.
    pub fn input_format(&mut self) -> InputFormat {
        let mut options = self.parser_options();
        [options.message_set, options.message_type, options.format] =
            ["messageSetProperty", "messageTypeProperty", "messageFormatProperty"]
                .map(|name| Text::from(self.text(name).unwrap_or_default()));
        let properties = Properties {
            message_set: options.message_set.clone(),
            message_type: options.message_type.clone(),
            message_format: options.format.clone(),
            ..Properties::default()
        };
        let domain = self.domain("messageDomainProperty").unwrap_or(DomainId::BLOB);
        self.require_schemas(domain, &options);
        InputFormat { domain, code_page: CodePage::UTF8, options, properties, presets: Vec::new() }
    }

    /// The domain that a property names, which must be one that we can parse.
    pub fn domain(&mut self, property: &str) -> Option<DomainId> {
        let compact = self.flag("parserXmlnscUseForXmlnsDomain", false);
        let name = self.text(property)?;
        match DomainId::from_name(name).ok().filter(|domain| domain.parser().is_ok()) {
            Some(DomainId::XMLNS) if compact => Some(DomainId::XMLNSC),
            Some(domain) => Some(domain),
            None => self.refuse(format!("the {name} domain is not supported")),
        }
    }

    /// The Parser Options and Validation tabs.
    pub fn parser_options(&mut self) -> Options {
        self.parser_options_or(Validation::Off)
    }

    /// A node that validates by default also builds its tree with the schema's types by default.
    pub fn parser_options_or(&mut self, default: Validation) -> Options {
        let mut options = self.validation_or(default);
        let timings = [
            ("deferred", options::PARSE_ON_DEMAND),
            ("onDemand", options::PARSE_ON_DEMAND),
            ("immediate", options::PARSE_IMMEDIATE),
            ("complete", options::PARSE_COMPLETE),
        ];
        options.bits |= self.choice("validateTiming", options::PARSE_ON_DEMAND, &timings);
        for (name, bit) in RETAINED {
            options.bits |= self.choice(name, 0, &[("none", 0), ("all", bit)]);
        }
        // IBM builds typed trees only while it validates.
        if self.flag("parserXmlnscBuildTreeUsingXMLSchema", default == Validation::On) && options.validates() {
            options.bits |= options::BUILD_TREE_USING_SCHEMA_TYPES;
        }
        let opaque = self.table("parserXmlnscOpaqueElements");
        options.opaque_elements = opaque.iter().flat_map(|row| row.cells.values().cloned()).collect();
        options
    }
}

/// How a body was written.
#[derive(Clone, Copy, Debug)]
pub struct Written {
    pub domain: DomainId,
    pub code_page: CodePage,
}

/// Appends the body of the message at `root` to `buffer`, in the code page that its headers ask for; `None` if it has
/// no body. With a `drain`, a large body goes there as it is written, and only its end is left in `buffer`.
pub fn write_body<'a>(
    tree: &mut Tree,
    root: NodeId,
    options: &Options,
    buffer: &'a mut Vec<u8>,
    drain: Option<&'a mut dyn Write>,
) -> Result<Option<Written>> {
    let Some(body) = tree.body_of(root)? else { return Ok(None) };
    let written = Written { domain: tree.domain(body), code_page: tree.code_page_of(body)? };
    let mut out = Output::new(buffer, drain, written.code_page);
    let outcome = tree.write(body, options, &mut out);
    out.finish(outcome).map(|()| Some(written))
}

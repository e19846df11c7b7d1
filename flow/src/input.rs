//! Turning a bit stream into a message assembly, as an input node does.

use std::path::Path;

use esql_runtime::domain::{BitStream, DomainId, Options};
use esql_runtime::message::{Assembly, Properties};
use esql_runtime::source::Source;
use esql_runtime::tree::{Position, Tree};
use esql_runtime::{CodePage, Result};

use crate::sources::has_extension;
use crate::{Preset, mxml};

/// MQ's Encoding for big-endian numbers.
const BIG_ENDIAN: i64 = 273;

/// How the messages of one input are read.
#[derive(Clone)]
pub struct InputFormat {
    pub domain: DomainId,
    pub code_page: CodePage,
    pub options: Options,
    pub properties: Properties,
    pub presets: Vec<Preset>,
}

impl InputFormat {
    /// The domain that a file's extension stands for.
    pub fn domain_of_file(path: &Path) -> Option<DomainId> {
        const BY_EXTENSION: [(&[&str], DomainId); 3] = [
            (&["xml", "xmll", "xsd", "wsdl"], DomainId::XMLNSC),
            (&["json", "jsonl", "ndjson"], DomainId::JSON),
            (&["bin", "txt", "csv"], DomainId::BLOB),
        ];
        BY_EXTENSION
            .iter()
            .find(|(extensions, _)| extensions.iter().any(|known| has_extension(path, known)))
            .map(|known| known.1)
    }

    /// Whether a file's extension says that it has a document on each line.
    pub fn is_file_of_lines(path: &Path) -> bool {
        ["xmll", "jsonl", "ndjson"].iter().any(|known| has_extension(path, known))
    }

    /// The format of an input that begins with `start`. What is not given is told from that.
    pub fn new(domain: Option<DomainId>, code_page: Option<CodePage>, start: &[u8]) -> Result<Self> {
        let domain = domain.unwrap_or_else(|| domain_of_content(start, code_page));
        let code_page = match code_page {
            Some(given) => given.with_byte_order_of(start),
            None => domain.parser()?.detect_code_page(start)?,
        };
        let mut properties = Properties { ccsid: code_page.ccsid(), ..Properties::default() };
        // CCSID 1200 takes its byte order from the Encoding.
        if CodePage::new(properties.ccsid, properties.encoding)? != code_page {
            properties.encoding = BIG_ENDIAN;
        }
        Ok(Self { domain, code_page, options: Options::default(), properties, presets: Vec::new() })
    }

    /// Sets the parser's options, and the Properties that show them.
    pub fn with_options(mut self, options: Options) -> Self {
        (self.properties.message_set, self.properties.message_type) =
            (options.message_set.clone(), options.message_type.clone());
        if options.encoding != 0 {
            self.properties.encoding = options.encoding;
        }
        Self { options, ..self }
    }

    /// A message of Properties, any presets and a body, which is parsed when the options say.
    pub fn receive(&self, tree: &mut Tree, source: Source) -> Result<Assembly> {
        let assembly = Assembly::new(tree);
        self.properties.add_to(tree, assembly.root);
        Preset::apply_all(&self.presets, tree, assembly, &self.properties)?;
        let bit_stream = BitStream { source, code_page: Some(self.code_page) };
        let body = tree.parse_with_encoding(self.domain, bit_stream, self.properties.encoding, &self.options)?;
        tree.insert(body, assembly.root, Position::LastChild)?;
        Ok(assembly)
    }

    /// The trees of an `.mxml` recording, and any presets.
    pub fn replay(&self, tree: &mut Tree, recording: Source) -> Result<Assembly> {
        let assembly = mxml::read(tree, recording)?.assembly;
        mxml::before_body(tree, assembly.root, |tree| {
            Preset::apply_all(&self.presets, tree, assembly, &self.properties)
        })?;
        Ok(assembly)
    }
}

/// XML and JSON are known by their first character.
fn domain_of_content(start: &[u8], code_page: Option<CodePage>) -> DomainId {
    let code_page = code_page.or_else(|| CodePage::detect_xml(start).ok()).unwrap_or(CodePage::UTF8);
    let mut text = Vec::new();
    // The bytes before a fault are enough.
    _ = code_page.decoder().push(
        &start[code_page.byte_order_mark_len(start)..start.len().min(CodePage::DETECTION_LEN)],
        false,
        &mut text,
    );
    match text.trim_ascii_start().first() {
        Some(b'<') => DomainId::XMLNSC,
        Some(b'{' | b'[') => DomainId::JSON,
        _ => DomainId::BLOB,
    }
}

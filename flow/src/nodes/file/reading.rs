//! Cutting a file into the bodies of messages, as FileInput and FileRead both do.

use std::fs::File;
use std::io::{Seek, SeekFrom};

use chrono::Utc;
use esql_runtime::domain::{DomainId, Options};
use esql_runtime::message::Properties;
use esql_runtime::source::{Source, unreadable};
use esql_runtime::{CodePage, Result};

use crate::InputFormat;
use crate::engine::Setup;
use crate::records::{Framing, Records, SteadyFile};

pub struct Reading {
    pub format: InputFormat,
    /// If it is not set, the file's first bytes tell it.
    code_page: Option<CodePage>,
    encoding: Option<i64>,
    framing: Option<Framing>,
}

pub struct Parts {
    pub options: Options,
    pub properties: Properties,
    start: u64,
    rest: Rest,
}

enum Rest {
    Whole(Option<Source>),
    Records(Box<Records<SteadyFile>>),
}

pub struct Part {
    pub source: Source,
    /// From 1.
    pub number: u64,
    pub offset: u64,
    /// That of the next part.
    pub end: u64,
    /// The one after it.
    pub delimiter: Vec<u8>,
}

impl Reading {
    pub fn new(setup: &mut Setup) -> Self {
        // The toolkit's words for a default are such as "Broker System Default".
        let mut number = |name| match setup.text(name) {
            Some(text) if text.to_ascii_lowercase().contains("system") => None,
            _ => Some(setup.number::<i64>(name, 0)).filter(|number| *number > 0),
        };
        let (ccsid, encoding) = (number("messageCodedCharSetIdProperty"), number("messageEncodingProperty"));
        let mut format = setup.input_format();
        format.options.models = Some(setup.resources.models.clone());
        format.options.encoding = encoding.unwrap_or(0);
        format.properties.transactional = setup.flag("transactionMode", false);
        let code_page = ccsid.map(|ccsid| CodePage::new(ccsid, encoding.unwrap_or(format.properties.encoding)));
        let code_page = code_page.transpose().unwrap_or_else(|exception| setup.refuse(&exception.text));
        Self { format, code_page, encoding, framing: super::framing(setup, "recordDetection") }
    }

    /// Reads from byte `start`. A `length` replaces that of fixed-length records.
    pub fn open(&self, mut file: File, start: u64, length: Option<std::num::NonZeroUsize>) -> Result<Parts> {
        let (domain, options) = (Some(self.format.domain), self.format.options.clone());
        file.seek(SeekFrom::Start(start)).map_err(unreadable)?;
        let (found, rest) = match (&self.framing, length) {
            (None, _) => {
                let source = if start == 0 { Source::from_file(file) } else { Source::from_reader(file) };
                let (source, mut head) = (source.map_err(unreadable)?, Vec::new());
                source.pieces(0..source.len().min(CodePage::DETECTION_LEN as u64), |piece| {
                    head.extend_from_slice(piece);
                    Ok(())
                })?;
                (InputFormat { options, ..InputFormat::new(domain, self.code_page, &head)? }, Rest::Whole(Some(source)))
            }
            (Some(framing), length) => {
                let fixed = length.filter(|_| matches!(framing, Framing::Fixed(_))).map(Framing::Fixed);
                let file = SteadyFile::new(file).map_err(unreadable)?;
                let records = Records::open(file, fixed.as_ref().unwrap_or(framing), domain, self.code_page, options)?;
                (records.format.clone(), Rest::Records(Box::new(records)))
            }
        };
        let properties = Properties {
            ccsid: found.properties.ccsid,
            encoding: self.encoding.unwrap_or(found.properties.encoding),
            creation_time: Utc::now().naive_utc(),
            ..self.format.properties.clone()
        };
        Ok(Parts { options: found.options, properties, start, rest })
    }

    pub fn has_records(&self) -> bool {
        self.framing.is_some()
    }

    /// No bytes make no body, except of a BLOB.
    pub fn body(&self, part: &Part) -> Option<Source> {
        (!part.source.is_empty() || self.format.domain == DomainId::BLOB).then(|| part.source.clone())
    }
}

impl Parts {
    pub fn next(&mut self) -> Result<Option<Part>> {
        Ok(match &mut self.rest {
            Rest::Whole(source) => source.take().map(|source| Part::whole(source, self.start)),
            Rest::Records(records) => records.next().transpose()?.map(|record| Part {
                source: record.bytes().into(),
                number: record.number,
                offset: self.start + record.offset,
                end: self.start + records.offset(),
                delimiter: record.delimiter().into(),
            }),
        })
    }
}

impl Part {
    pub fn whole(source: Source, offset: u64) -> Self {
        Self { number: 1, offset, end: offset + source.len(), delimiter: Vec::new(), source }
    }

    pub fn empty() -> Self {
        Self::whole(esql_runtime::Bytes::default().into(), 0)
    }
}

//! The elements that are checked, but kept as their text ("XMLNSC opaque parsing", "XMLNS opaque parsing").

use crate::domain::Options;
use crate::domain::xml::{Xml, chars};
use crate::names::{Name, Names};
use crate::{Exception, Result};

pub struct OpaqueElements(Vec<Pattern>);

struct Pattern {
    /// Without one, `name` is compared with the tag as it is spelt.
    namespace: Option<String>,
    name: String,
}

impl OpaqueElements {
    #[inline]
    pub fn new(domain: Xml, options: &Options) -> Result<Self> {
        Ok(Self(match domain {
            Xml::Compact => options.opaque_elements.iter().map(|path| Pattern::new(path)).collect::<Result<_>>()?,
            _ if options.format.as_str() == "XMLNS_OPAQUE" => vec![Pattern::new(&options.message_type)?],
            _ => Vec::new(),
        }))
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn include(&self, name: Name, spelling: &str, names: &Names) -> bool {
        self.0.iter().any(|pattern| match &pattern.namespace {
            Some(namespace) => **names.text(name.namespace) == **namespace && **names.text(name.local) == *pattern.name,
            None => spelling == pattern.name,
        })
    }
}

impl Pattern {
    fn new(path: &str) -> Result<Self> {
        let step = path.trim().trim_start_matches("//");
        let (namespace, name) = match step.strip_prefix('{').and_then(|rest| rest.split_once('}')) {
            Some((namespace, name)) => (Some(namespace.into()), name.trim_start_matches(':')),
            None => (None, step),
        };
        if !chars::is_name(name) {
            let text =
                format!("the opaque element '{path}' is not supported; write //Name, //prefix:Name or //{{uri}}Name");
            return Err(Exception::parser(5009, text));
        }
        Ok(Self { namespace, name: name.into() })
    }
}

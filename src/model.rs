//! The options that say which schemas there are, and which DFDL message the input is.

use std::path::PathBuf;
use std::sync::Arc;

use clap::ValueHint;
use esql_flow::project::Schemas;
use esql_runtime::domain::{DomainId, Options};
use esql_runtime::models::{Models, SchemaFiles};

use crate::failure::Failure;

#[derive(clap::Args)]
#[command(next_help_heading = "Message models")]
pub struct ModelOptions {
    /// A schema, or a folder of them, besides those of the project; give it several times for several
    #[arg(long = "schema", value_name = "XSD", value_hint = ValueHint::AnyPath)]
    pub schemas: Vec<PathBuf>,
    /// The DFDL message of the input, as NAME or {NAMESPACE}:NAME; implies --domain DFDL [default: the only one]
    #[arg(long, value_name = "NAME")]
    pub message: Option<String>,
    /// MQ's Encoding of the input's binary numbers: 546 is little-endian, 273 big-endian, 785 z/OS [default: 546]
    #[arg(long, value_name = "N")]
    pub encoding: Option<u16>,
}

impl ModelOptions {
    /// Those that are named, to which a project's can be added.
    pub fn schemas(&self) -> Result<Schemas, Failure> {
        let mut schemas = Schemas::default();
        self.schemas.iter().try_for_each(|path| schemas.add_path(path))?;
        Ok(schemas)
    }

    /// Whether a schema that is named has no DFDL in it, and so can only be for XML.
    pub fn names_plain_schema(&self) -> Result<bool, Failure> {
        let schemas = self.schemas()?;
        let is_plain = |bytes: Vec<u8>| !String::from_utf8_lossy(&bytes).contains("http://www.ogf.org/dfdl/");
        Ok(schemas.list("").unwrap_or_default().iter().any(|file| schemas.read(file).is_ok_and(is_plain)))
    }

    pub fn domain(&self, given: Option<DomainId>) -> Option<DomainId> {
        given.or(self.message.as_ref().map(|_| DomainId::DFDL))
    }

    pub fn parser_options(&self, models: Option<Arc<Models>>) -> Options {
        let (message_type, encoding) = (self.message.as_deref().unwrap_or_default().into(), self.encoding.unwrap_or(0));
        Options { message_type, encoding: encoding.into(), models, ..Options::default() }
    }

    /// Loads the input's message, so that a fault in its schema is not taken for one in the input.
    pub fn check(&self, domain: Option<DomainId>, models: &Models) -> Result<(), Failure> {
        match (domain, &self.message) {
            (Some(DomainId::DFDL), name) => esql_dfdl::check(models, "", name.as_deref().unwrap_or_default())
                .map_err(|exception| Failure::Usage(exception.text)),
            (_, Some(_)) => Err(Failure::Usage("--message is for the DFDL domain".into())),
            _ => Ok(()),
        }
    }
}

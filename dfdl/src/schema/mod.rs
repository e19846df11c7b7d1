//! From schema files to a model. Whatever the message uses and we lack is refused here, by name and place.

mod compile;
mod document;
mod element;
mod facets;
mod properties;
mod set;
mod simple_type;
mod statements;

use esql_runtime::Exception;

pub use compile::compile;
pub use document::{DFDL_NAMESPACE, Document, read_text};
pub use facets::Facets;
pub use properties::Properties;
pub use set::SchemaSet;

/// The reason begins with the file and the line.
fn invalid(reason: String) -> Box<Exception> {
    Exception::parser(5803, format!("cannot load the DFDL schema: {reason}"))
}

//! XML Schema validation, on the `xsd-schema` crate. No schema is read until something asks for validation.

mod compile;
pub mod documents;
mod values;
mod walk;

use std::cell::RefCell;

use esql_runtime::domain::{Check, Options, Typed, XmlValidator};
use esql_runtime::models::Models;
use esql_runtime::tree::{NodeId, Tree};
use esql_runtime::{Exception, Result, options};
use xsd_schema::validation::ValidationError;

use self::walk::{Part, Pass};

/// IBM's numbers for a message that breaks its schema, as it is parsed and as it is written.
const INVALID_INPUT: i64 = 5025;
const INVALID_OUTPUT: i64 = 5026;
/// The schemas are missing or wrong. Its text names files.
pub const NO_SCHEMAS: i64 = 5027;
const MOST_ERRORS: usize = 100;
/// An error quotes the value, which may be of any length.
const MOST_SHOWN: usize = 400;

pub struct Validator;

/// Fails unless the schemas that the options name can be compiled.
pub fn prepare(models: &Models, options: &Options) -> Result<()> {
    compile::schemas(models, options).map(drop)
}

impl XmlValidator for Validator {
    fn validate(&self, tree: &mut Tree, document: NodeId, options: &Options, check: Check) -> Result<Vec<Typed>> {
        let action = options.bits & options::VALIDATE_FAILURE_MASK;
        let most_errors = if action == options::VALIDATE_EXCEPTION { 1 } else { MOST_ERRORS };
        let wants_types = options.bits & options::BUILD_TREE_USING_SCHEMA_TYPES != 0;
        let errors = RefCell::new(Vec::new());
        let mut types = compile::schemas(&tree.models, options)?.with_dependent(|set, validator| {
            let mut pass = Pass::new((set, validator), &errors, most_errors, wants_types);
            let root = if check.is_envelope { Part::Envelope } else { Part::Declared };
            pass.content(tree, document, (None, root), 0).map(|()| pass.types.unwrap_or_default())
        })?;
        let errors = errors.into_inner();
        let faults = errors.iter().take(most_errors).map(|error| fault(error, check));
        if action & options::VALIDATE_LOCAL_ERROR != 0 {
            faults.for_each(|fault| tracing::warn!("{fault}"));
        } else if action & options::VALIDATE_USER_TRACE != 0 {
            faults.for_each(|fault| crate::user_trace::write(None, None, fault));
        } else if let Some(all) = faults.reduce(|earlier, later| later.caused_by(earlier)) {
            let (number, doing) = if check.is_writing { (5010, "written") } else { (5009, "parsed") };
            return Err(
                Exception::parser(number, format!("the XML message that is {doing} is not valid")).caused_by(all)
            );
        }
        // An element's value is known only at its end tag.
        types.sort_unstable_by_key(|typed| typed.place);
        Ok(types)
    }
}

/// The inserts are placed as IBM's are, with no line or column.
fn fault(error: &ValidationError, check: Check) -> Box<Exception> {
    let (start, more) = error.message.split_at(error.message.floor_char_boundary(MOST_SHOWN));
    let reason = format!("{}: {start}{}", error.constraint, if more.is_empty() { "" } else { "…" });
    let path = error.element_path().unwrap_or("/");
    let inserts = [5012.into(), 1.into(), 0.into(), 0.into(), reason.as_str().into(), path.into()];
    Exception::parser(if check.is_writing { INVALID_OUTPUT } else { INVALID_INPUT }, format!("at {path}: {reason}"))
        .with_inserts(inserts)
}

//! Building the message that a test, or a stub's reply, describes.

use chrono::NaiveDateTime;
use esql_flow::sources::about;
use esql_flow::{InputFormat, mxml};
use esql_runtime::domain::DomainId;
use esql_runtime::message::{Assembly, Properties};
use esql_runtime::tree::{NodeId, Tree};
use esql_runtime::{Bytes, CodePage, Exception, Result, headers};

use super::case::{Form, Input};
use super::field::Field;
use super::flow::Parsing;

/// A fault in the body is an exception that the test may expect. One in a file is not.
pub fn receive(
    input: &Input,
    now: NaiveDateTime,
    mut usual: Parsing,
    tree: &mut Tree,
) -> Result<Result<Assembly>, String> {
    if let Some(message) = &input.message {
        (usual.domain, usual.options.message_type) = (Some(DomainId::DFDL), message.as_str().into());
    }
    usual.options.encoding = input.encoding.unwrap_or(0);
    let (mut domain, mut code_page) = (input.domain.or(usual.domain), input.code_page);
    let bytes = match input.body.as_ref().map(|body| &body.form) {
        None | Some(Form::Like(_)) => None,
        Some(Form::Hex(bytes)) => Some(bytes.clone()),
        Some(Form::File(path)) => {
            domain = domain.or_else(|| InputFormat::domain_of_file(path));
            Some(std::fs::read(path).map_err(|error| about(path, error).to_string())?)
        }
        Some(Form::Text(text)) => {
            let mut bytes = Vec::new();
            let encoded = code_page.get_or_insert(CodePage::UTF8).encode(text, &mut bytes);
            encoded.map_err(|error| format!("input: {}", error.root_cause().text))?;
            Some(bytes)
        }
    };
    let assembly = match (bytes.map(Bytes::from), input.body.as_ref().and_then(|body| body.recording())) {
        (Some(bytes), Some(path)) => {
            let recording = mxml::read(tree, bytes.into());
            Ok(recording.map_err(|error| format!("{}: {}", path.display(), error.root_cause().text))?.assembly)
        }
        (Some(bytes), None) => InputFormat::new(domain, code_page, &bytes).and_then(|mut format| {
            format.properties.creation_time = now;
            format.with_options(usual.options).receive(tree, bytes.into())
        }),
        (None, _) => {
            let assembly = Assembly::new(tree);
            let ccsid = code_page.unwrap_or(CodePage::UTF8).ccsid();
            Properties { creation_time: now, ccsid, ..Properties::default() }.add_to(tree, assembly.root);
            Ok(assembly)
        }
    };
    if let Ok(assembly) = assembly {
        let refuse = |key: &str, error: Box<Exception>| format!("{key}: {}", error.root_cause().text);
        set_headers(input, now, tree, assembly.root).map_err(|error| refuse("headers", error))?;
        let set = Field::set_all(&input.local_environment, tree, assembly.local_environment);
        set.and_then(|()| Field::set_all(&input.environment, tree, assembly.environment))
            .map_err(|error| refuse("environment", error))?;
        Field::set_all(&input.exception_list, tree, assembly.exception_list)
            .map_err(|error| refuse("exception_list", error))?;
    }
    Ok(assembly)
}

/// A header that is not there yet starts with its defaults, as a transport would give it.
fn set_headers(input: &Input, now: NaiveDateTime, tree: &mut Tree, root: NodeId) -> Result<()> {
    if input.headers.is_empty() {
        return Ok(());
    }
    let ccsid = input.code_page.unwrap_or(CodePage::UTF8).ccsid();
    let properties = Properties { creation_time: now, ccsid, ..Properties::default() };
    mxml::before_body(tree, root, |tree| {
        for domain in input.headers.iter().filter_map(|header| DomainId::from_name(&header.name).ok()) {
            if tree.child_named(root, domain.name())?.is_none() {
                headers::add(tree, root, domain, &properties)?;
            }
        }
        Field::set_all(&input.headers, tree, root)
    })
}

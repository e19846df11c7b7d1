//! What happened in a test, taken out of the tree so that it outlasts the run.

use esql_flow::engine::{Written, write_body};
use esql_flow::mxml;
use esql_runtime::domain::{DomainId, Options};
use esql_runtime::message::Assembly;
use esql_runtime::tree::Tree;
use esql_runtime::{CodePage, Exception, Result, Value};

use super::case::Expected;
use super::field::Field;

/// Everything that a test can expect something of.
#[derive(Default)]
pub struct Outcome {
    pub sent: Vec<Sent>,
    /// That of an expression or routine, cast to CHARACTER.
    pub value: Option<Value>,
    pub args: Vec<Field>,
    pub environment: Vec<Field>,
    pub log: Vec<String>,
    /// What went wrong with the calls to stubs.
    pub complaints: Vec<String>,
    pub exception: Option<Box<Exception>>,
    /// The run was stopped by one of the runner's limits, which no test can expect.
    pub was_stopped: bool,
}

/// A propagated message. Only the parts that the test looks at are kept, as taking them parses the whole message.
pub struct Sent {
    /// `out1`, `label.NAME` or `node.LABEL`.
    pub terminal: String,
    pub body: Option<Body>,
    /// The children of Root, LocalEnvironment, Environment and ExceptionList.
    pub trees: [Vec<Field>; 4],
    pub recording: String,
}

pub struct Body {
    pub bytes: Vec<u8>,
    pub domain: DomainId,
    pub code_page: CodePage,
    pub is_text: bool,
}

impl Sent {
    pub fn take(tree: &mut Tree, terminal: String, message: Assembly, expected: &Expected) -> Result<Self> {
        let own =
            || expected.terminals.iter().filter(|wanted| wanted.name == terminal).flat_map(|wanted| &wanted.messages);
        let is_recorded =
            |wanted: &super::case::Message| wanted.body.as_ref().is_some_and(|body| body.recording().is_some());
        let wants_recording = own().any(is_recorded);
        let mut trees: [Vec<Field>; 4] = Default::default();
        let roots = mxml::trees(message).map(|(_, root)| root);
        let wanted = [
            own().any(|wanted| !wanted.headers.is_empty()),
            own().any(|wanted| !wanted.local_environment.is_empty()),
            false,
            false,
        ];
        for ((fields, root), is_wanted) in trees.iter_mut().zip(roots).zip(wanted) {
            if is_wanted || wants_recording {
                *fields = Field::children_of(tree, root)?;
            }
        }
        let recording = if wants_recording { mxml::write(tree, message)? } else { String::new() };
        // A recording can hold a body that cannot be written.
        let wants_body = expected.want.is_some() || !wants_recording || !own().all(is_recorded);
        let body = if wants_body { Body::of(tree, message)? } else { None };
        Ok(Self { terminal, body, trees, recording })
    }
}

impl Body {
    fn of(tree: &mut Tree, message: Assembly) -> Result<Option<Self>> {
        let mut bytes = Vec::new();
        let written = write_body(tree, message.root, &Options::default(), &mut bytes, None)?;
        let Some(Written { domain, code_page }) = written else { return Ok(None) };
        Ok(Some(Self { bytes, domain, code_page, is_text: domain.parser()?.is_text() }))
    }

    /// Unless the bytes are not text in their code page.
    pub fn text(&self) -> Option<String> {
        self.code_page.decode(&self.bytes).ok().map(|text| text.to_string())
    }
}

//! ResetContentDescriptor: writes the body, and gives the bytes to another parser. It converts nothing.

use std::io::Write;

use esql_runtime::domain::{BitStream, DomainId, Options};
use esql_runtime::message::{Assembly, NATIVE_ENCODING};
use esql_runtime::source::{Source, Spool, unreadable};
use esql_runtime::tree::{NodeId, Position, Tree};
use esql_runtime::{CodePage, Result, Text};

use crate::engine::{Context, Exit, Node, Setup, write_body};
use crate::paths;

/// Each field of Properties, the node's property for it, and the box that makes that count.
const MODEL: [(&str, &str, &str); 3] = [
    ("MessageSet", "messageSet", "resetMessageSet"),
    ("MessageType", "messageType", "resetMessageType"),
    ("MessageFormat", "messageFormat", "resetMessageFormat"),
];

struct ResetContent {
    /// `None` keeps what the message has.
    domain: Option<DomainId>,
    model: [Option<Text>; 3],
    options: Options,
}

pub fn reset_content(setup: &mut Setup) -> Option<Box<dyn Node>> {
    setup.ignore(&["messageDomain", "parserXmlnscUseForXmlnsDomain"]);
    let domain =
        setup.flag("resetMessageDomain", false).then(|| setup.domain("messageDomain").unwrap_or(DomainId::BLOB));
    let model = MODEL.map(|(_, property, switch)| {
        let value = setup.text(property).unwrap_or_default();
        setup.flag(switch, false).then(|| value.into())
    });
    let options = setup.parser_options();
    if let Some(domain) = domain {
        setup
            .require_schemas(domain, &Options { message_set: model[0].clone().unwrap_or_default(), ..options.clone() });
    }
    Some(Box::new(ResetContent { domain, model, options }))
}

impl Node for ResetContent {
    fn evaluate(&self, context: &mut Context, input: Assembly) -> Result<()> {
        let message = context.copy_root(input)?;
        let (tree, mut options) = (&mut context.vm.tree, self.options.clone());
        let parts = [&mut options.message_set, &mut options.message_type, &mut options.format];
        for (((field, ..), reset), part) in MODEL.iter().zip(&self.model).zip(parts) {
            if let Some(value) = reset {
                paths::set(tree, message.root, &["Properties", field], value.clone())?;
            }
            *part = paths::text(tree, message.root, &["Properties", field])?.unwrap_or(Text::EMPTY);
        }
        if let Some(old) = tree.body_of(message.root)? {
            let domain = self.domain.unwrap_or(tree.domain(old));
            // The bytes of a BLOB are in the code page that its headers give.
            let code_page = match tree.encoding_of(old)? {
                _ if domain == DomainId::BLOB => None,
                (Some(ccsid), encoding) => Some(CodePage::new(ccsid, encoding.unwrap_or(NATIVE_ENCODING))?),
                (None, _) => None,
            };
            let source = bytes_of(tree, input.root)?;
            options.encoding = tree.encoding_of(old)?.1.unwrap_or(0);
            let body = tree.parse(domain, BitStream { source, code_page }, &options)?;
            tree.insert(body, old, Position::NextSibling)?;
            tree.delete(old);
        }
        context.propagate(Exit::OUT, message)
    }
}

/// A large body goes to a temporary file.
fn bytes_of(tree: &mut Tree, root: NodeId) -> Result<Source> {
    let (mut rest, mut spool) = (Vec::new(), Spool::default());
    write_body(tree, root, &Options::default(), &mut rest, Some(&mut spool))?;
    spool.write_all(&rest).and_then(|()| spool.finish()).map_err(unreadable)
}

//! SOAPExtract and SOAPEnvelope, which take an envelope off and put one on. What is taken off is kept as a SOAP tree.

use esql_runtime::domain::DomainId;
use esql_runtime::domain::soap;
use esql_runtime::message::Assembly;
use esql_runtime::tree::{NodeId, Position, Tree};
use esql_runtime::{Exception, Result, Text};

use super::message;
use crate::engine::{Context, Exit, Node, Setup};
use crate::location::Location;
use crate::paths;

pub const KEPT_AT: &str = "$LocalEnvironment/SOAP/Envelope";

struct Extract {
    /// `None` leaves the envelope on.
    destination: Option<Location>,
    /// With "Route to 'operation' label", what stands before the operation in the name of a Label.
    label_prefix: Option<String>,
}

struct Envelope {
    /// `None` makes a new one.
    existing: Option<Location>,
}

pub fn extract(setup: &mut Setup) -> Option<Box<dyn Node>> {
    // The destination is made if it is missing.
    setup.ignore(&["destinationPathMode"]);
    let (destination, prefix) = (setup.location("envelopeDestination", KEPT_AT), setup.text("labelPrefix"));
    Some(Box::new(Extract {
        destination: setup.flag("removeEnvelope", true).then_some(destination),
        label_prefix: setup.flag("routeToOperation", false).then(|| prefix.unwrap_or_default().into()),
    }))
}

pub fn envelope(setup: &mut Setup) -> Option<Box<dyn Node>> {
    let existing = setup.location("existingEnvelopeLocation", KEPT_AT);
    Some(Box::new(Envelope { existing: (!setup.flag("createNewEnvelope", false)).then_some(existing) }))
}

impl Node for Extract {
    fn evaluate(&self, context: &mut Context, input: Assembly) -> Result<()> {
        let tree = &mut context.vm.tree;
        let (envelope, is_whole) = message::as_soap(tree, input.root)?;
        if !is_whole && tree.body_of(input.root)?.is_none_or(|body| tree.domain(body) != DomainId::SOAP) {
            return Err(Exception::parser(soap::NOT_AN_ENVELOPE, "the message has no SOAP envelope"));
        }
        let operation = match paths::text(tree, envelope, &["Context", "operation"])? {
            Some(operation) => operation,
            None => soap::payload(tree, envelope)?.map_or(Text::EMPTY, |payload| tree.local_name(payload).clone()),
        };
        let mut output = input;
        if let Some(destination) = &self.destination {
            output = context.copy_root(input).and_then(|output| context.copy_local_environment(output))?;
            let payload = take_off(&mut context.vm.tree, output, envelope, destination)?;
            replace_body(&mut context.vm.tree, output.root, payload)?;
        }
        match &self.label_prefix {
            Some(prefix) => context.propagate_to_label(&format!("{prefix}{operation}"), output),
            None => context.propagate(Exit::OUT, output),
        }
    }
}

impl Node for Envelope {
    fn evaluate(&self, context: &mut Context, input: Assembly) -> Result<()> {
        let output = context.copy_root(input)?;
        let tree = &mut context.vm.tree;
        let envelope = soap::empty(tree);
        if let Some(existing) = &self.existing {
            let text = "there is no envelope at existingEnvelopeLocation; a SOAPExtract node puts one there";
            let kept =
                existing.find(tree, input)?.ok_or_else(|| Exception::recoverable(soap::NOT_AN_ENVELOPE, text))?;
            tree.copy(envelope, kept)?;
        }
        let (given, _) = message::as_soap(tree, input.root)?;
        let (from, to) = (paths::create(tree, given, &["Body"])?, paths::create(tree, envelope, &["Body"])?);
        message::move_elements(tree, from, to)?;
        let document = soap::to_document(tree, envelope)?;
        replace_body(tree, output.root, document)?;
        context.propagate(Exit::OUT, output)
    }
}

/// Gives what the loose SOAP tree `envelope` carries, as a loose XMLNSC body, and keeps the rest at `destination`.
pub fn take_off(tree: &mut Tree, message: Assembly, envelope: NodeId, destination: &Location) -> Result<NodeId> {
    let payload = message::take_payload(tree, envelope)?;
    let kept = destination.create(tree, message)?;
    tree.delete_children(kept);
    tree.set_domain(kept, DomainId::SOAP);
    tree.adopt(kept, envelope);
    Ok(payload)
}

fn replace_body(tree: &mut Tree, root: NodeId, body: NodeId) -> Result<()> {
    tree.body_of(root)?.inspect(|&old| tree.delete(old));
    tree.insert(body, root, Position::LastChild)
}

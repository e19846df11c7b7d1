//! The nodes that only steer a message: TryCatch, Throw, FlowOrder and RouteToLabel.

use esql_runtime::message::Assembly;
use esql_runtime::tree::{Filter, Position};
use esql_runtime::{Exception, ExceptionKind, Result};

use crate::engine::{Context, Exit, Node, Setup};
use crate::paths;

struct TryCatch(Exit);

pub fn try_catch(setup: &mut Setup) -> Option<Box<dyn Node>> {
    Some(Box::new(TryCatch(setup.exit("try"))))
}

impl Node for TryCatch {
    fn evaluate(&self, context: &mut Context, message: Assembly) -> Result<()> {
        context.propagate(self.0, message).or_else(|exception| context.catch(message, exception))
    }
}

struct Throw(Box<Exception>);

pub fn throw(setup: &mut Setup) -> Option<Box<dyn Node>> {
    let inserts = [setup.text("messageText").unwrap_or_default().into(), setup.node.label.as_str().into()];
    let number = setup.number("messageNumber", 3001);
    let mut exception = Exception::new(ExceptionKind::User, number, "User exception thrown by throw node");
    if let Some(catalog) = setup.text("messageCatalog") {
        exception.catalog = catalog.into();
    }
    Some(Box::new(Throw(exception.with_inserts(inserts))))
}

impl Node for Throw {
    fn evaluate(&self, _: &mut Context, _: Assembly) -> Result<()> {
        Err(self.0.clone())
    }
}

struct FlowOrder([Exit; 2]);

pub fn flow_order(setup: &mut Setup) -> Option<Box<dyn Node>> {
    Some(Box::new(FlowOrder([setup.exit("first"), setup.exit("second")])))
}

impl Node for FlowOrder {
    fn evaluate(&self, context: &mut Context, message: Assembly) -> Result<()> {
        self.0.into_iter().try_for_each(|exit| context.propagate(exit, message))
    }
}

/// Which end of the list it takes a label from.
struct RouteToLabel(Position);

pub fn route_to_label(setup: &mut Setup) -> Option<Box<dyn Node>> {
    let modes = [("routeToFirst", Position::FirstChild), ("routeToLast", Position::LastChild)];
    Some(Box::new(RouteToLabel(setup.choice("mode", Position::LastChild, &modes))))
}

impl Node for RouteToLabel {
    fn evaluate(&self, context: &mut Context, message: Assembly) -> Result<()> {
        let message = context.copy_local_environment(message)?;
        let (tree, local) = (&mut context.vm.tree, message.local_environment);
        let missing = || {
            let text = "LocalEnvironment.Destination.RouterList has no DestinationData with a labelName";
            Exception::recoverable(4255, text)
        };
        let list = paths::find(tree, local, &["Destination", "RouterList"])?.ok_or_else(missing)?;
        let entries = Filter::named(tree.plain_name("DestinationData"));
        let entry = tree.neighbour(list, self.0, &entries)?.ok_or_else(missing)?;
        // IBM's own example spells it in lower case.
        let label = match paths::text(tree, entry, &["labelName"])? {
            None => paths::text(tree, entry, &["labelname"])?.ok_or_else(missing)?,
            Some(label) => label,
        };
        tree.delete(entry);
        paths::set(tree, local, &["WrittenDestination", "Label", "label"], label.clone())?;
        context.propagate_to_label(&label, message)
    }
}

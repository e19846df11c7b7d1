//! One invocation of a node, and the routing of messages and exceptions between nodes.
//!
//! Every message passes [`Context::propagate`] once for each output terminal and [`Context::invoke`] once for each node.
//!
//! A node's own fault is wrapped in a level that names the node. So an exception that names a node came from
//! downstream, and is no business of this node's Failure terminal (IBM: "Handling errors in message flows").

use std::sync::Arc;

use esql_interp::Vm;
use esql_runtime::domain::DomainId;
use esql_runtime::message::Assembly;
use esql_runtime::tree::NodeId;
use esql_runtime::{Exception, ExceptionKind, Result};

use super::{Entry, Exit, Flow, Harness, NodeModel, Service, Target, Worker};
use crate::module::{RETHROWING, THROWING, at_node};
use crate::paths;
use crate::report::Reporter;
use crate::user_trace;

/// The target of the log's entries for exceptions that a flow handles.
pub const HANDLED: &str = "handled";
const ACCOUNTING_ORIGIN: [&str; 2] = ["Broker", "AccountingOrigin"];
/// How many nodes a message may be inside at once, and how much stack those may take.
const MAX_DEPTH: usize = 10_000;
const MAX_STACK: usize = esql_interp::STACK_SIZE / 2;

pub struct Context<'a> {
    /// The message is in `vm.tree`. Across a call that propagates or runs ESQL, only pinned trees last.
    pub vm: &'a mut Vm,
    pub worker: &'a mut Worker,
    pub(super) harness: Option<&'a mut dyn Harness>,
    pub flow: &'a Flow,
    /// The node's place in the flow.
    pub node: usize,
    /// The terminal at which the message arrived.
    pub entry: Entry,
}

impl<'a> Context<'a> {
    /// Sends a message down each wire of a terminal, and returns when everything downstream has finished.
    pub fn propagate(&mut self, exit: Exit, message: Assembly) -> Result<()> {
        if let Some(meter) = &self.worker.meter {
            meter.pass(self.node, exit);
        }
        if self.worker.tracer.is_some() {
            self.trace_exit(exit);
        }
        let targets = &self.flow.links[self.node].targets[exit.index()];
        let outcome = targets.iter().try_for_each(|target| self.invoke(target, message));
        // The message is back at its input node.
        if self.worker.depth == 0
            && let Some(meter) = &mut self.worker.meter
            && self.vm.tree.may_have_children(message.environment)
        {
            meter.origin = paths::text(&mut self.vm.tree, message.environment, &ACCOUNTING_ORIGIN).unwrap_or_default();
        }
        outcome
    }

    /// Jumps to a Label node.
    pub fn propagate_to_label(&mut self, label: &str, message: Assembly) -> Result<()> {
        let node = self.flow.label(label).ok_or_else(|| {
            Exception::recoverable(4256, format!("the flow has no Label node named '{}'", label.escape_debug()))
                .with_inserts([label.into()])
        })?;
        self.invoke(&Target { node, entry: Entry::IN, wire: None }, message)
    }

    /// As `propagate`, for a terminal such as Error: a message that is dropped there for want of a wire is logged.
    pub fn propagate_or_log(&mut self, exit: Exit, message: Assembly, what: std::fmt::Arguments) -> Result<()> {
        if !self.is_wired(exit) {
            let terminal = &self.flow.links[self.node].exits[exit.index()];
            let (flow, node) = (&self.flow.key, &self.model().label);
            tracing::warn!(flow, node, "the message is dropped, as the {terminal} terminal is not wired: {what}");
        }
        self.propagate(exit, message)
    }

    pub fn is_wired(&self, exit: Exit) -> bool {
        !self.flow.links[self.node].targets[exit.index()].is_empty()
    }

    /// Runs one node on a message.
    fn invoke(&mut self, target @ &Target { node, entry, .. }: &Target, message: Assembly) -> Result<()> {
        if self.worker.depth >= MAX_DEPTH || self.worker.stack_base.abs_diff(stack_address()) > MAX_STACK {
            return Err(self.runaway());
        }
        let mark = message.pin(&mut self.vm.tree);
        self.worker.depth += 1;
        let visit = self.worker.meter.as_mut().map(|meter| meter.enter(target));
        let harness = lend(&mut self.harness);
        let mut context = Context { vm: self.vm, worker: self.worker, harness, flow: self.flow, node, entry };
        let outcome = self.flow.nodes[node].evaluate(&mut context, message);
        let outcome = outcome.or_else(|exception| context.fail(message, exception));
        if let Some((meter, visit)) = self.worker.meter.as_mut().zip(visit) {
            meter.leave(target, visit);
        }
        self.worker.depth -= 1;
        self.vm.tree.unpin(mark);
        outcome
    }

    /// Sends the node's own fault to Failure, with `message`. If that is not wired, gives it back to travel upstream.
    #[cold]
    pub fn fail(&mut self, message: Assembly, exception: Box<Exception>) -> Result<()> {
        if exception.chain().any(|level| level.node.is_some()) {
            return Err(exception);
        }
        if let Some(meter) = &mut self.worker.meter {
            meter.fail(self.node, &exception);
        }
        if self.is_wired(Exit::FAILURE) && !is_fatal(&exception) {
            self.propagate_exception(Exit::FAILURE, message, exception)
        } else {
            Err(at_node(self.flow.place(self.node), RETHROWING, exception))
        }
    }

    /// As an input node does: propagates to `exit`, and sends an exception from there to Catch, if that is wired.
    pub fn propagate_and_catch(&mut self, exit: Exit, message: Assembly) -> Result<()> {
        match self.propagate(exit, message) {
            Err(exception) if self.is_wired(Exit::CATCH) => self.catch(message, exception),
            outcome => outcome,
        }
    }

    /// Sends an exception from downstream to Catch. With no wire there, the message is dropped and that is logged.
    #[cold]
    pub fn catch(&mut self, message: Assembly, exception: Box<Exception>) -> Result<()> {
        if is_fatal(&exception) {
            return Err(exception);
        }
        if !self.is_wired(Exit::CATCH) {
            self.flow.log_exception(
                self.node,
                "the message is dropped, as the catch terminal is not wired",
                &exception,
            );
        }
        self.propagate_exception(Exit::CATCH, message, exception)
    }

    /// Propagates `message` with a new ExceptionList.
    pub fn propagate_exception(&mut self, exit: Exit, message: Assembly, exception: Box<Exception>) -> Result<()> {
        let exception = at_node(self.flow.place(self.node), THROWING, exception);
        let (flow, node) = (&self.flow.key, &self.model().label);
        let (terminal, reporter) = (&self.flow.links[self.node].exits[exit.index()], Reporter { colour: false });
        // One that is dropped has been logged as an error.
        if self.is_wired(exit) {
            tracing::debug!(target: HANDLED, flow, node, "the message goes to the {terminal} terminal\n{}", reporter.exception(&exception, None).trim_end());
        }
        let exception_list = self.vm.tree.new_root(DomainId::NONE);
        self.vm.tree.add_exception(exception_list, &exception);
        self.propagate(exit, Assembly { exception_list, ..message })
    }

    /// The same message with a LocalEnvironment of its own, which this node may change.
    pub fn copy_local_environment(&mut self, message: Assembly) -> Result<Assembly> {
        Ok(Assembly { local_environment: self.copy_tree(message.local_environment)?, ..message })
    }

    /// The same message with a Root of its own. An unchanged body shares its bytes, and is not parsed.
    pub fn copy_root(&mut self, message: Assembly) -> Result<Assembly> {
        Ok(Assembly { root: self.copy_tree(message.root)?, ..message })
    }

    fn copy_tree(&mut self, root: NodeId) -> Result<NodeId> {
        let tree = &mut self.vm.tree;
        let copy = tree.new_root(tree.domain(root));
        if tree.may_have_children(root) {
            tree.copy(copy, root)?;
        }
        Ok(copy)
    }

    /// One of the server's services. Only a thread's first request takes a lock.
    pub fn service<S: Service>(&mut self) -> Result<Arc<S>> {
        match self.worker.local::<Option<Arc<S>>>() {
            Some(service) => Ok(service.clone()),
            none => Ok(none.insert(self.flow.server.service()?).clone()),
        }
    }

    pub fn is_under_test(&self) -> bool {
        self.harness.is_some()
    }

    pub fn model(&self) -> &'a NodeModel {
        &self.flow.model.nodes[self.node]
    }

    #[cold]
    fn trace_exit(&self, exit: Exit) {
        let (terminal, end) = (
            &self.flow.links[self.node].exits[exit.index()],
            if self.is_wired(exit) { "" } else { ", which is not wired" },
        );
        user_trace::write(
            Some(&self.flow.key),
            Some(&self.model().label),
            format_args!("sent to terminal {terminal}{end}"),
        );
    }

    /// Fatal, as a Failure or Catch terminal is often what closes the loop.
    #[cold]
    fn runaway(&self) -> Box<Exception> {
        let text =
            format!("the message has passed {} nodes without returning: a wired loop runs away", self.worker.depth);
        Exception::new(ExceptionKind::Fatal, 2106, text)
    }
}

pub(super) fn lend<'a>(harness: &'a mut Option<&mut dyn Harness>) -> Option<&'a mut dyn Harness> {
    harness.as_mut().map(|harness| &mut **harness as _)
}

fn is_fatal(exception: &Exception) -> bool {
    exception.chain().any(|level| level.kind == ExceptionKind::Fatal)
}

#[inline(always)]
pub(super) fn stack_address() -> usize {
    let here = 0u8;
    std::ptr::from_ref(&here).addr()
}

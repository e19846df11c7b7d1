//! What a Compute, Filter or Database node does with its module, in a flow or alone.

use esql_interp::{ComputeMode, Destination, Host, Module, ModuleKind, Program, Terminal, Vm};
use esql_runtime::exception::NodePlace;
use esql_runtime::message::Assembly;
use esql_runtime::{Exception, Result};

/// IBM's texts for the node that builds an ExceptionList, and for one that passes its own fault upstream.
pub const THROWING: &str = "Node throwing exception";
pub const RETHROWING: &str = "Caught exception and rethrowing";

/// Runs Main, and sends on what its result asks for. A Filter's terminals are the labels `true`, `false` and `unknown`.
#[inline]
pub fn run(
    vm: &mut Vm,
    (program, module): (&Program, &Module),
    mode: ComputeMode,
    input: Assembly,
    host: &mut dyn Host,
) -> Result<()> {
    let outcome = vm.run(program, module, input, mode, host)?;
    let destination = match (module.kind, outcome.result) {
        (ModuleKind::Filter, result) => {
            Destination::Label(result.map_or("unknown", |truth| if truth { "true" } else { "false" }).into())
        }
        (_, Some(true)) => Destination::Terminal(Terminal::Out),
        _ => return Ok(()),
    };
    host.propagate(vm, destination, outcome.output)
}

/// Wraps `cause` in the level that names a node.
#[cold]
pub fn at_node(node: NodePlace, text: &str, cause: Box<Exception>) -> Box<Exception> {
    let mut exception = Exception::recoverable(2230, text).with_inserts([node.label.as_str().into()]);
    exception.node = Some(node);
    exception.caused_by(cause)
}

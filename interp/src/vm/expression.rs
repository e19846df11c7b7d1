//! An expression by itself, as in a Trace node's pattern or a node's property: compiled once, and evaluated for each
//! message.

use std::sync::Arc;

use esql_grammar::ast::ModuleKind;
use esql_runtime::Result;
use esql_runtime::exception::SourceFile;
use esql_runtime::message::Assembly;
use esql_runtime::tree::{Filter, NodeId};

use super::registers::Registers;
use super::{Activation, Cursor, Evaluated, Run, Vm};
use crate::bytecode::FieldPath;
use crate::compile::{Answer, Line, Workspace};
use crate::{CompileOptions, ComputeMode, Diagnostic, Host};

/// It sees what a Filter module does: `Root`, `Body`, `Properties`, `LocalEnvironment`, `Environment` and
/// `ExceptionList`. Threads can share one.
pub struct Expression {
    workspace: Workspace,
    line: Line,
}

impl Expression {
    /// `name` says where the text is from, in errors.
    pub fn compile(name: &str, text: &str) -> Result<Self, Vec<Diagnostic>> {
        let file = Arc::new(SourceFile { name: name.into(), text: text.into() });
        let expr = esql_grammar::parse_expression(text).map_err(|errors| {
            errors.into_iter().map(|error| Diagnostic::from_syntax(&file, error)).collect::<Vec<_>>()
        })?;
        let place = (ModuleKind::Filter, None);
        let workspace = Workspace::new(&[], &file, place, &[], &Default::default(), CompileOptions::default());
        let mut line = workspace.expression(&file, &expr, true);
        line.chunk.name = name.into();
        if line.diagnostics.iter().any(Diagnostic::is_error) {
            Err(line.diagnostics)
        } else {
            Ok(Self { workspace, line })
        }
    }

    /// `message` is in the tree of `vm`, on which modules may be running.
    pub fn evaluate(&self, vm: &mut Vm, message: Assembly, host: &mut dyn Host) -> Result<Evaluated> {
        let (program, outer) = (&self.workspace.program, vm.bases);
        let mut activation = vm.enter(program, message);
        let evaluated = vm.run_line(&mut Run { program, host, mode: ComputeMode::NONE }, &mut activation, &self.line);
        vm.leave(activation, outer);
        evaluated
    }
}

impl Vm {
    pub(super) fn run_line<'c>(
        &mut self,
        run: &mut Run<'c>,
        activation: &mut Activation,
        line: &'c Line,
    ) -> Result<Evaluated> {
        let value = self.execute(run, activation, &line.chunk, 0, 0)?;
        let (locals, globals) = (&mut activation.values[..], &mut activation.globals[..]);
        let built = |vm: &Self, register| vm.tree.resolve(vm.cursor(register).field);
        let evaluated = match &line.answer {
            Answer::Returned => None,
            &Answer::Row(row) => built(self, row).map(Evaluated::Row),
            &Answer::List(list) => built(self, list).map(|parent| Evaluated::List { parent, filter: Filter::ANY }),
            Answer::Path { path, is_list } => {
                self.follow_path(&Registers { locals, globals, constants: &line.chunk.constants }, path, *is_list)?
            }
        };
        Ok(evaluated.unwrap_or(Evaluated::Value(value)))
    }

    /// A SHARED field is looked for in a copy of its variable.
    fn follow_path(&mut self, registers: &Registers, path: &FieldPath, is_list: bool) -> Result<Option<Evaluated>> {
        let Some(base) = self.own_field(self.cursor(path.base))? else { return Ok(None) };
        Evaluated::at(&mut self.tree, registers, base, &path.steps, is_list).map(Some)
    }

    /// The field that `cursor` holds or, if that is SHARED, a copy of it in this machine's tree.
    pub(super) fn own_field(&mut self, cursor: Cursor) -> Result<Option<NodeId>> {
        Ok(self.bring(cursor, false)?.and_then(|cursor| self.tree.resolve(cursor.field)))
    }
}

#[cfg(test)]
mod tests {
    use esql_runtime::Value;

    use super::*;
    use crate::{Destination, LogEntry};

    struct Alone;

    impl Host for Alone {
        fn propagate(&mut self, _: &mut Vm, _: Destination, _: Assembly) -> Result<()> {
            unreachable!("an expression sends nothing")
        }

        fn log(&mut self, _: LogEntry) {}

        fn external(&mut self, _: &str) -> Option<Value> {
            None
        }

        fn property(&mut self, _: &str) -> Value {
            Value::Null
        }
    }

    #[test]
    fn threads_share_an_expression_that_has_a_filters_names() {
        let [sum, path] =
            ["LocalEnvironment.n + 1", "LocalEnvironment.n"].map(|text| Expression::compile("pattern", text).unwrap());
        let evaluate = |n: i64| {
            let vm = &mut Vm::default();
            let message = Assembly::new(&mut vm.tree);
            std::assert_matches!(path.evaluate(vm, message, &mut Alone), Ok(Evaluated::Missing { .. }));
            let field = vm.tree.append_value(message.local_environment, "n", n);
            std::assert_matches!(path.evaluate(vm, message, &mut Alone), Ok(Evaluated::Field(found)) if found == field);
            sum.evaluate(vm, message, &mut Alone).unwrap().value(&mut vm.tree).unwrap()
        };
        let sums = std::thread::scope(|scope| {
            [1, 5].map(|n| scope.spawn(move || evaluate(n))).map(|thread| thread.join().unwrap())
        });
        assert_eq!(sums, [2.into(), 6.into()]);
        assert_eq!(Expression::compile("pattern", "InputRoot.a").err().unwrap()[0].code, "undeclared-name");
    }
}

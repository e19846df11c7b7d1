//! The instructions that tell the host what is running. None is emitted unless `CompileOptions` asks for it, and none
//! changes what a program does.

use esql_grammar::Span;
use esql_grammar::ast::{Expr, ExprKind, Path};

use super::path::is_list;
use super::{Compiler, Typed};
use crate::Access;
use crate::bytecode::{Binding, FieldPath, Op, Slot, Watch};

impl Compiler<'_> {
    /// A statement starts here.
    pub(super) fn observe(&mut self) {
        self.watch(self.code.span, Watch::Statement);
    }

    /// The decision at `span` has taken its `arm`.
    pub(super) fn observe_branch(&mut self, span: Span, arm: usize) {
        self.watch(span, Watch::Branch(arm as u32));
    }

    /// A handler's body starts here.
    pub(super) fn trace_handler(&mut self) {
        if self.symbols.options.traced {
            self.watch(self.code.span, Watch::Handler);
        }
    }

    /// What a call or another opaque expression gave. Fields and variables are traced where they are read.
    pub(super) fn trace_result(&mut self, expr: &Expr, value: Typed) {
        use ExprKind::{AsBitStream, Call, Cast, Quantified, Select, Special};
        if matches!(expr.kind, Call(_) | Special { .. } | Cast(_) | Select(_) | Quantified { .. } | AsBitStream(_)) {
            self.trace_value(expr.span, Access::Read, value);
        }
    }

    pub(super) fn trace_value(&mut self, span: Span, access: Access, value: Typed) {
        if self.symbols.options.traced && (access != Access::Read || self.constant_value(value.operand).is_none()) {
            self.watch(span, Watch::Value(access, value.operand));
        }
    }

    /// `compiled` is `path`, whose registers must still hold its computed parts.
    pub(super) fn trace_path(&mut self, path: &Path, access: Access, compiled: &FieldPath) {
        self.trace_field(path.span, access, compiled, is_list(path));
    }

    pub(super) fn trace_field(&mut self, span: Span, access: Access, path: &FieldPath, is_list: bool) {
        if self.symbols.options.traced {
            self.watch(span, Watch::Field { access, is_list, path: Box::new(path.clone()) });
        }
    }

    /// What a variable holds, or where a reference points, once it has been set.
    pub(super) fn trace_binding(&mut self, name: Span, binding: &Binding) {
        match *binding {
            Binding::Scalar { slot: Slot::Operand(operand), .. } => {
                self.trace_value(name, Access::Set, Typed { operand, data_type: None })
            }
            Binding::Scalar { slot: Slot::Field(field), .. } | Binding::Tree { field, .. } => {
                self.trace_field(name, Access::Set, &field.into(), false)
            }
            Binding::Reference(field) => self.trace_field(name, Access::Move, &field.into(), false),
            _ => {}
        }
    }

    pub(super) fn is_observed(&self) -> bool {
        self.symbols.options.observed || self.symbols.options.traced
    }

    fn watch(&mut self, span: Span, watch: Watch) {
        if self.is_observed() {
            let outer = std::mem::replace(&mut self.code.span, span);
            self.emit(Op::Observe(watch));
            self.code.span = outer;
        }
    }
}

//! DECLARE, inside a routine and outside one.

use std::sync::Arc;

use esql_grammar::ast::{DataType, Declare, ExprKind, FieldPart, Ident, Storage};
use esql_runtime::{Type, Value};

use super::literal::{data_type, scalar_type};
use super::{Compiler, Compiling, Typed};
use crate::bytecode::{Binding, FieldReg, Op, Role, Slot, Target};
use crate::{Access, External};

impl Compiler<'_> {
    pub(super) fn declare(&mut self, declare: &Declare) -> Compiling {
        let mut outcome = self.check_storage(declare, true);
        // The initial value sees the names that these hide, so they are bound afterwards. That also happens after
        // an error, which then causes no others.
        let mut bindings = Vec::new();
        for name in &declare.names {
            let (binding, compiled) = self.local(name, declare);
            if declare.initial.is_some() {
                self.trace_binding(name.span, &binding);
            }
            bindings.push(binding);
            outcome = outcome.and(compiled);
        }
        declare.names.iter().zip(bindings).for_each(|(name, binding)| self.bind(name, binding));
        outcome
    }

    fn local(&mut self, name: &Ident, declare: &Declare) -> (Binding, Compiling) {
        let role = Role::of(declare.declared, declare.storage);
        let Some(data_type) = scalar_type(declare.declared) else {
            let field = self.field_register();
            let mark = self.mark();
            let compiled = self.initialise_field(field, declare);
            self.release(mark);
            let is_row = self::data_type(declare.declared) == DataType::Row;
            return (if is_row { Binding::Tree { field, role } } else { Binding::Reference(field) }, compiled);
        };
        let (before, register) = (self.mark(), self.register());
        let cell = self.boxed.contains(&name.span).then(|| self.field_register());
        let (mark, start) = (self.mark(), self.pc());
        if self.has_handlers && declare.initial.is_some() && role == Role::Variable {
            // A CONTINUE handler can go on past an initial value that failed.
            self.emit(Op::Move { dst: register, src: Typed::null().operand });
        }
        cell.inspect(|&dst| self.emit(Op::NewRow { dst }));
        let initial = self.initial_scalar(name, declare, data_type);
        let mut slot = cell.map_or(Slot::Operand(register.into()), Slot::Field);
        if let Ok(value) = &initial {
            match (cell, self.constant_value(value.operand)) {
                (None, Some(constant)) if role != Role::Variable && self.pc() == start => {
                    slot = Slot::Constant(constant.clone());
                    self.release(before);
                    return (Binding::Scalar { slot, data_type, role }, Ok(()));
                }
                (Some(field), _) => self.emit(Op::SetPart { field, part: FieldPart::Value, src: value.operand }),
                (None, _) => self.move_into(register, value.operand, mark),
            }
        }
        self.release(mark);
        (Binding::Scalar { slot, data_type, role }, initial.map(drop))
    }

    fn initial_scalar(&mut self, name: &Ident, declare: &Declare, data_type: Type) -> Compiling<Typed> {
        let default = |this: &mut Self| {
            declare.initial.as_ref().map_or(Ok(Typed::null()), |initial| this.converted(initial, data_type))
        };
        if declare.storage != Storage::External {
            return default(self);
        }
        let (file, has_default) = (self.chunk.file.clone(), declare.initial.is_some());
        self.chunk.externals.push(External { name: name.text.clone(), data_type, has_default, file, span: name.span });
        let (before, dst, given) = (self.mark(), self.register(), self.label());
        let (mark, name) = (self.mark(), self.constant(name.text.as_str()).operand);
        self.emit(Op::External { dst, name, to: given });
        let default = default(self)?;
        self.move_into(dst, default.operand, mark);
        self.place(given);
        Ok(self.convert(Typed::in_register(dst, None), data_type, before))
    }

    fn initialise_field(&mut self, dst: FieldReg, declare: &Declare) -> Compiling {
        let is_row = data_type(declare.declared) == DataType::Row;
        if is_row || declare.initial.is_none() || self.has_handlers {
            self.emit(Op::NewRow { dst });
        }
        match &declare.initial {
            None => Ok(()),
            Some(initial) if is_row => self.assign_field(&Target::one(dst.into()), initial),
            Some(initial) => {
                let path = match &initial.kind {
                    ExprKind::Path(path) => self.field_path(path)?,
                    _ => self.field_argument(initial)?.into(),
                };
                self.trace_field(initial.span, Access::Read, &path, false);
                self.emit(Op::Point { dst, path });
                Ok(())
            }
        }
    }

    fn check_storage(&mut self, declare: &Declare, is_local: bool) -> Compiling {
        let message = match (declare.storage, data_type(declare.declared)) {
            (Storage::Shared, _) if is_local => {
                "a SHARED variable must be declared in a module or a schema, not in a routine"
            }
            (Storage::Shared, DataType::Reference) => "a REFERENCE cannot be SHARED",
            (Storage::External, DataType::Row | DataType::Reference) => "only a scalar can be EXTERNAL",
            _ => return Ok(()),
        };
        Err(self.error(declare.names[0].span, "bad-declaration", message))
    }

    /// The value of a global constant, if it is known without running anything and was not known before.
    pub(super) fn fold_global(mut self, declare: &Declare) -> Option<Value> {
        let Binding::Scalar { slot: Slot::Operand(_), data_type, role } = self.symbols.binding(self.id) else {
            return None;
        };
        if *role == Role::Variable || declare.storage != Storage::Normal {
            return None;
        }
        let value = self.converted(declare.initial.as_ref()?, *data_type).ok()?;
        self.constant_value(value.operand).filter(|_| self.chunk.code.is_empty()).cloned()
    }

    /// The chunk that gives a module or schema variable its value for one message.
    pub(super) fn global(&mut self, declare: &Declare) {
        self.chunk.is_initialiser = true;
        self.code.span = self.symbols.name(self.id).span;
        _ = self.check_storage(declare, false).and_then(|()| match declare.storage {
            Storage::Shared => self.shared_global(declare),
            _ => self.initialise_global(declare),
        });
    }

    fn initialise_global(&mut self, declare: &Declare) -> Compiling {
        let name = self.symbols.name(self.id);
        match *self.symbols.binding(self.id) {
            Binding::Scalar { slot: Slot::Operand(global), data_type, .. } => {
                let src = self.initial_scalar(name, declare, data_type)?.operand;
                self.emit(Op::SetGlobal { global, src });
            }
            Binding::Scalar { slot: Slot::Field(field), data_type, .. } => {
                let src = self.initial_scalar(name, declare, data_type)?.operand;
                self.emit(Op::NewRow { dst: field });
                self.emit(Op::SetPart { field, part: FieldPart::Value, src });
            }
            Binding::Reference(field) | Binding::Tree { field, .. } => self.initialise_field(field, declare)?,
            Binding::Scalar { slot: Slot::Constant(_), .. } | Binding::UnderRoot(_) => {}
        }
        Ok(())
    }

    /// The first message to need a SHARED variable initialises it, while any others wait.
    fn shared_global(&mut self, declare: &Declare) -> Compiling {
        let (Binding::Scalar { slot: Slot::Field(dst), .. } | Binding::Tree { field: dst, .. }) =
            *self.symbols.binding(self.id)
        else {
            return Ok(());
        };
        let (variable, ready) = (self.id, self.label());
        self.emit(Op::FindShared { dst, variable, to: ready });
        self.locked(Arc::from(format!("{} SHARED", self.chunk.name)), |this| {
            let made_meanwhile = this.label();
            this.emit(Op::FindShared { dst, variable, to: made_meanwhile });
            this.initialise_global(declare)?;
            this.emit(Op::Share { field: dst, variable });
            this.place(made_meanwhile);
            Ok(())
        })?;
        self.place(ready);
        Ok(())
    }
}

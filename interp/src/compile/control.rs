//! Control flow: IF, loops, labelled and ATOMIC blocks, LEAVE and ITERATE.

use std::sync::Arc;

use esql_grammar::Span;
use esql_grammar::ast::{Block, Branch, Expr, Ident, Path, Statement};

use super::emit::Label;
use super::{Compiler, Compiling};
use crate::bytecode::{Binding, FieldReg, LockOp, Op, Reg, Truths};

/// Something that a statement is inside of, and that a jump out of it has to deal with.
pub(super) enum Enclosing {
    Labelled {
        name: String,
        leave: Label,
        iterate: Label,
    },
    Lock,
    Handler,
    /// The caller reads the register, so the value has to go back to it.
    BoxedParameter {
        data_type: esql_runtime::Type,
        register: Reg,
        field: FieldReg,
    },
}

pub(super) enum Test<'a> {
    While(&'a Expr),
    Until(&'a Expr),
    Never,
}

impl Compiler<'_> {
    pub(super) fn if_statement(&mut self, branches: &[Branch<Block>], otherwise: Option<&[Statement]>) -> Compiling {
        let (span, done, mut outcome) = (self.code.span, self.label(), Ok(()));
        for (place, branch) in branches.iter().enumerate() {
            let next = self.label();
            outcome = outcome.and(self.jump_if(&branch.test, Truths::NOT_TRUE, next));
            self.observe_branch(span, place);
            self.block(&branch.result);
            if place + 1 < branches.len() || otherwise.is_some() || self.is_observed() {
                self.emit(Op::Jump { to: done });
            }
            self.place(next);
        }
        self.observe_branch(span, branches.len());
        self.block(otherwise.unwrap_or_default());
        self.place(done);
        outcome
    }

    /// WHILE, REPEAT and LOOP. The test comes last, so that a pass takes one jump.
    pub(super) fn repeat(&mut self, label: Option<&Ident>, body: &[Statement], test: Test) -> Compiling {
        let (span, leave, iterate) = (self.code.span, self.label(), self.label());
        if matches!(test, Test::While(_)) {
            self.emit(Op::Jump { to: iterate });
        }
        let top = self.here();
        if matches!(test, Test::While(_)) {
            self.observe_branch(span, 0);
        }
        self.labelled(label, leave, iterate, body)?;
        self.place(iterate);
        self.code.span = if let Test::While(condition) | Test::Until(condition) = test { condition.span } else { span };
        self.observe();
        match test {
            Test::While(condition) => self.jump_if(condition, Truths::TRUE, top)?,
            Test::Until(condition) => self.jump_if(condition, Truths::FALSE, top)?,
            Test::Never => self.emit(Op::Jump { to: top }),
        }
        if matches!(test, Test::While(_)) {
            self.observe_branch(span, 1);
        }
        self.place(leave);
        Ok(())
    }

    pub(super) fn for_statement(&mut self, variable: &Ident, source: &Path, body: &[Statement]) -> Compiling {
        self.for_each_field(source, None, &mut |this, row| {
            this.trace_binding(variable.span, &Binding::Reference(row));
            this.bind(variable, Binding::Reference(row));
            this.block(body);
            this.code.span = source.span;
            if body.is_empty() {
                this.observe();
            }
            Ok(())
        })
    }

    pub(super) fn begin(&mut self, label: Option<&Ident>, atomic: bool, body: &[Statement]) -> Compiling {
        let block = |this: &mut Self| {
            let end = this.label();
            this.labelled(label, end, end, body)?;
            this.place(end);
            Ok(())
        };
        if !atomic {
            return block(self);
        }
        let name = format!("{}:{}", self.symbols.schema_name(self.home.file), label.map_or("", |label| &label.text));
        self.locked(name.into(), block)
    }

    pub(super) fn locked(&mut self, name: Arc<str>, body: impl FnOnce(&mut Self) -> Compiling) -> Compiling {
        let (start, end) = (self.here(), self.label());
        self.emit(Op::Lock(Box::new(LockOp { name, covers: start..end })));
        self.enclosing.push(Enclosing::Lock);
        body(self)?;
        self.enclosing.pop();
        self.emit(Op::Close);
        self.place(end);
        Ok(())
    }

    fn labelled(&mut self, label: Option<&Ident>, leave: Label, iterate: Label, body: &[Statement]) -> Compiling {
        let depth = self.enclosing.len();
        if let Some(label) = label {
            if self.find_label(label).is_some() {
                return Err(self.error(
                    label.span,
                    "duplicate-label",
                    format!("this is already inside a block labelled {}", label.text),
                ));
            }
            self.enclosing.push(Enclosing::Labelled { name: label.text.clone(), leave, iterate });
        }
        self.block(body);
        self.enclosing.truncate(depth);
        Ok(())
    }

    /// How deep the labelled block is, and where LEAVE and ITERATE go.
    fn find_label(&self, label: &Ident) -> Option<(usize, Label, Label)> {
        self.enclosing.iter().enumerate().find_map(|(depth, enclosing)| match enclosing {
            Enclosing::Labelled { name, leave, iterate } if *name == label.text => Some((depth, *leave, *iterate)),
            _ => None,
        })
    }

    pub(super) fn jump_to_label(&mut self, label: &Ident, leaves: bool) -> Compiling {
        let Some((depth, leave, iterate)) = self.find_label(label) else {
            return Err(self.error(
                label.span,
                "unknown-label",
                format!("no loop or block around this is labelled {}", label.text),
            ));
        };
        self.close_down_to(depth);
        self.emit(Op::Jump { to: if leaves { leave } else { iterate } });
        Ok(())
    }

    /// Ends what a jump out to `depth` leaves behind.
    pub(super) fn close_down_to(&mut self, depth: usize) {
        for place in (depth..self.enclosing.len()).rev() {
            match self.enclosing[place] {
                Enclosing::Labelled { .. } => {}
                Enclosing::Lock | Enclosing::Handler => self.emit(Op::Close),
                Enclosing::BoxedParameter { data_type, register, field } => {
                    self.emit(Op::Read { dst: register, path: field.into() });
                    self.emit(Op::Convert { dst: register, to: data_type, src: register.into() });
                }
            }
        }
    }

    pub(super) fn resignal(&mut self, span: Span) -> Compiling {
        if !self.enclosing.iter().any(|enclosing| matches!(enclosing, Enclosing::Handler)) {
            let exception = esql_runtime::Exception::recoverable(2943, "RESIGNAL can only be used inside a handler");
            self.always_fails(span, "misplaced-resignal", exception);
            return Ok(());
        }
        self.emit(Op::Resignal);
        Ok(())
    }
}

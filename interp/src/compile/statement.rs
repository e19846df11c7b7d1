//! Blocks, the handlers that they declare, and the choice among statements.

use esql_grammar::Part;
use esql_grammar::ast::{SqlState, Statement, StatementKind};

use super::control::Enclosing;
use super::{Compiler, Compiling};
use crate::bytecode::{EvalForm, Handler, Op, Pc, StateTest};

/// A handler whose body has yet to be compiled.
struct Declared<'a> {
    exit: bool,
    states: &'a [SqlState],
    body: &'a Statement,
    from: Pc,
    /// How many locals it can see.
    locals: usize,
}

impl Compiler<'_> {
    /// A scope. An error in one statement does not stop the next from being compiled.
    pub(super) fn block(&mut self, statements: &[Statement]) {
        let (mark, locals) = (self.mark(), self.scope.locals.len());
        self.open_block(statements);
        self.scope.locals.truncate(locals);
        self.release(mark);
    }

    /// As `block`, but what it declares stays in scope.
    pub(super) fn open_block(&mut self, statements: &[Statement]) {
        let (mut handlers, mut ends) = (Vec::new(), Vec::new());
        for statement in statements {
            if let StatementKind::Handler { exit, states, body } = &statement.kind {
                handlers.push(Declared { exit: *exit, states, body, from: self.pc(), locals: self.scope.locals.len() });
                continue;
            }
            let (mark, locals, enclosing, row) =
                (self.mark(), self.scope.locals.len(), self.enclosing.len(), self.scope.row);
            let outer_calls = self.calls_routine;
            self.calls_routine = self.has_routine_call(statement);
            _ = self.statement(statement);
            self.calls_routine = outer_calls;
            if !matches!(statement.kind, StatementKind::Declare(_)) {
                self.scope.locals.truncate(locals);
                self.release(mark);
            }
            self.enclosing.truncate(enclosing);
            self.scope.row = row;
            ends.push(self.pc());
        }
        if !handlers.is_empty() {
            self.handlers(&handlers, &ends);
        }
    }

    /// In the statement itself, and not in a block of it.
    fn has_routine_call(&self, statement: &Statement) -> bool {
        let mut found = false;
        statement.for_each_part(&mut |part| match part {
            Part::Expr(expr) => found |= self.may_run_esql(expr),
            Part::Path(path) => path.for_each_expr(&mut |expr| found |= self.may_run_esql(expr)),
            Part::Block(_) => {}
        });
        found
    }

    /// Handlers' bodies follow their scope, so that their registers are above those of all its variables.
    fn handlers(&mut self, handlers: &[Declared], ends: &[Pc]) {
        let (end, after) = (self.pc(), self.label());
        self.emit(Op::Jump { to: after });
        for handler in handlers {
            let hidden = self.scope.locals.split_off(handler.locals);
            self.here();
            let start = self.pc();
            self.trace_handler();
            self.enclosing.push(Enclosing::Handler);
            self.block(std::slice::from_ref(handler.body));
            self.enclosing.pop();
            if handler.exit {
                self.emit(Op::Close);
                self.emit(Op::Jump { to: after });
            } else {
                self.emit(Op::Resume);
            }
            self.scope.locals.extend(hidden);
            let states = handler.states.iter().map(state_test).collect();
            let resume_at = if handler.exit { Vec::new() } else { ends.to_vec() };
            self.chunk.handlers.push(Handler { covers: handler.from..end, body: start..self.pc(), states, resume_at });
        }
        self.place(after);
    }

    fn statement(&mut self, statement: &Statement) -> Compiling {
        let span = statement.span;
        self.code.span = span;
        if !matches!(statement.kind, StatementKind::Begin { .. }) {
            self.observe();
        }
        match &statement.kind {
            StatementKind::Declare(declare) => self.declare(declare),
            StatementKind::Handler { .. } => Ok(()),
            StatementKind::Set { target, part: None, value } => self.set(target, value),
            StatementKind::Set { target, part: Some(part), value } => self.set_part(target, *part, value),
            StatementKind::Create(create) => self.create(create),
            StatementKind::Delete { relation, target } => self.delete(*relation, target),
            StatementKind::Detach(path) => self.detach(path),
            StatementKind::Attach { source, target, relation } => self.attach(source, target, *relation),
            StatementKind::Move { reference, to } => self.move_reference(reference, to),
            StatementKind::Begin { label, atomic, body } => self.begin(label.as_ref(), *atomic, body),
            StatementKind::If { branches, otherwise } => self.if_statement(branches, otherwise.as_deref()),
            StatementKind::Case(case) => self.case(case, &mut |this, block| {
                this.block(block.map_or(&[], Vec::as_slice));
                Ok(())
            }),
            StatementKind::While { label, condition, body } => {
                self.repeat(label.as_ref(), body, super::control::Test::While(condition))
            }
            StatementKind::Repeat { label, body, until } => {
                self.repeat(label.as_ref(), body, super::control::Test::Until(until))
            }
            StatementKind::Loop { label, body } => self.repeat(label.as_ref(), body, super::control::Test::Never),
            StatementKind::For { variable, source, body } => self.for_statement(variable, source, body),
            StatementKind::Leave(label) => self.jump_to_label(label, true),
            StatementKind::Iterate(label) => self.jump_to_label(label, false),
            StatementKind::Return(value) => self.return_statement(value.as_ref(), span),
            StatementKind::Call(call) => self.call_statement(call, span),
            StatementKind::Eval(text) => self.eval(text, EvalForm::Statements).map(drop),
            StatementKind::Propagate(propagate) => self.propagate(propagate, span),
            StatementKind::Throw(report) => self.report(report).map(|report| self.emit(Op::Throw(report))),
            &StatementKind::Log { user_trace, exception, full, ref report } => {
                self.report(report).map(|report| self.emit(Op::Log { user_trace, exception, full, report }))
            }
            StatementKind::Resignal => self.resignal(span),
            StatementKind::Insert { .. }
            | StatementKind::Update { .. }
            | StatementKind::DeleteFrom { .. }
            | StatementKind::Passthru(_)
            | StatementKind::Commit
            | StatementKind::Rollback => self.database_statement(statement),
        }
    }
}

fn state_test(state: &SqlState) -> StateTest {
    let text = state.text.as_str().into();
    if state.like {
        StateTest::Like { pattern: text, escape: state.escape.as_deref().map(Into::into) }
    } else {
        StateTest::Equals(text)
    }
}

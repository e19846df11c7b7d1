//! Exceptions: finding the handler, and ending the locks and handlers that control leaves on the way.

use std::ops::Range;
use std::sync::Arc;

use esql_runtime::{Exception, ExceptionKind, Result, Value};
use esql_stdlib::operators;

use super::Vm;
use super::dispatch::Frame;
use crate::bytecode::{LockOp, Pc, SqlPart, StateTest};

/// Of an endless recursion, only the innermost calls are worth reporting.
const PLACES_KEPT: usize = 16;

/// An ATOMIC block or a handler that is running.
pub(super) struct Open {
    depth: usize,
    covers: Range<Pc>,
    what: Opened,
}

enum Opened {
    Lock(Arc<str>),
    Handler { exception: Box<Exception>, resume_at: Option<Pc> },
}

impl Vm {
    /// Gives the frame that goes on, at the start of a handler, or else the exception with the places that it left.
    #[cold]
    pub(super) fn unwind<'c>(
        &mut self,
        open: &mut Vec<Open>,
        mut frame: Frame<'c>,
        callers: &mut Vec<Frame<'c>>,
        depth: usize,
        mut exception: Box<Exception>,
    ) -> Result<Frame<'c>> {
        let state = Value::from(exception.sql_status().state.as_str());
        let is_fatal = exception.chain().any(|level| level.kind == ExceptionKind::Fatal);
        let mut places = exception.chain().filter(|level| level.source.is_some()).count();
        let site = self.wrecks.site(&frame);
        loop {
            let (failed, depth) = (frame.pc as Pc - 1, depth + callers.len());
            self.bases[0] = frame.field_base;
            if places < PLACES_KEPT {
                let mut outer = Exception::recoverable(2488, "an ESQL statement failed").caused_by(exception);
                outer.source = Some(frame.chunk.place(failed as usize));
                (exception, places) = (outer, places + 1);
            }
            let mut handlers =
                frame.chunk.handlers.iter().filter(|handler| !is_fatal && handler.covers.contains(&failed));
            if let Some(handler) = handlers
                .find(|handler| handler.states.is_empty() || handler.states.iter().any(|test| test.matches(&state)))
            {
                self.close_while(open, |open| {
                    open.depth > depth || open.depth == depth && !open.covers.contains(&handler.body.start)
                });
                let resume_at = handler.resume_at.iter().copied().find(|&end| end > failed);
                open.push(Open { depth, covers: handler.body.clone(), what: Opened::Handler { exception, resume_at } });
                return Ok(Frame { pc: handler.body.start as usize, ..frame });
            }
            match callers.pop() {
                Some(caller) => frame = caller,
                None => {
                    self.wrecks.unhandled(site);
                    return Err(exception);
                }
            }
        }
    }

    pub(super) fn lock(&mut self, open: &mut Vec<Open>, lock: &LockOp, depth: usize) {
        self.shared.lock(&lock.name, &mut self.locks);
        self.context.in_atomic = true;
        open.push(Open { depth, covers: lock.covers.clone(), what: Opened::Lock(lock.name.clone()) });
    }

    /// Ends the innermost lock or handler. For a CONTINUE handler, gives where to go on.
    pub(super) fn close(&mut self, open: &mut Vec<Open>) -> Option<usize> {
        match open.pop()?.what {
            Opened::Lock(name) => {
                self.shared.unlock(&name, &mut self.locks);
                self.context.in_atomic = self.locks.holds_any();
                None
            }
            Opened::Handler { resume_at, .. } => resume_at.map(|pc| pc as usize),
        }
    }

    pub(super) fn close_while(&mut self, open: &mut Vec<Open>, is_left: impl Fn(&Open) -> bool) {
        while open.last().is_some_and(&is_left) {
            self.close(open);
        }
    }
}

impl StateTest {
    fn matches(&self, state: &Value) -> bool {
        match self {
            Self::Equals(wanted) => wanted == state,
            Self::Like { pattern, escape } => {
                matches!(operators::like(state, pattern, escape.as_ref()), Ok(Some(true)))
            }
        }
    }
}

/// The exception of the innermost handler that is running.
pub(super) fn handled(open: &[Open]) -> Option<&Exception> {
    open.iter()
        .rev()
        .find_map(|open| if let Opened::Handler { exception, .. } = &open.what { Some(&**exception) } else { None })
}

pub(super) fn resignal(open: &[Open]) -> Box<Exception> {
    Box::new(handled(open).expect("RESIGNAL is compiled only inside a handler").clone())
}

pub(super) fn sql_status(open: &[Open], indicators: &super::database::Indicators, part: SqlPart) -> Value {
    let status = handled(open).map(Exception::sql_status).or(indicators.as_deref());
    match part {
        SqlPart::State => status.map_or("00000", |status| &status.state).into(),
        SqlPart::Code => status.map_or(0, |status| status.code).into(),
        SqlPart::NativeError => status.map_or(0, |status| status.native_error).into(),
        SqlPart::ErrorText => status.map_or("", |status| &status.text).into(),
    }
}

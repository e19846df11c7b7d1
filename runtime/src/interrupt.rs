//! Stopping long work part of the way: at a person's request, or when it has read more than it was allowed.
//!
//! Both show as a fault in reading a large bit stream. A tree survives any such fault, and reads on when next asked.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::{Exception, ExceptionKind, Result};

/// The number of the exception that stops the work.
const STOPPED: i64 = 2111;

/// One for the process, as Ctrl-C is.
static REQUESTED: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// The bytes that this thread may still read from disk.
    static ALLOWANCE: Cell<u64> = const { Cell::new(u64::MAX) };
}

/// Makes `check` fail until `clear` is called.
pub fn request() {
    REQUESTED.store(true, Ordering::Relaxed);
}

pub fn clear() {
    REQUESTED.store(false, Ordering::Relaxed);
}

/// Gives an exception that no ESQL handler catches, if a stop has been requested.
#[inline]
pub fn check() -> Result<()> {
    if REQUESTED.load(Ordering::Relaxed) { Err(stopped()) } else { Ok(()) }
}

pub fn is_cause_of(exception: &Exception) -> bool {
    let cause = exception.root_cause();
    (cause.kind, cause.number) == (ExceptionKind::Fatal, STOPPED)
}

/// Runs `work`, but gives up with `None` if it needs more than `bytes` from disk.
pub fn reading_at_most<T>(bytes: u64, work: impl FnOnce() -> Result<T>) -> Result<Option<T>> {
    let outer = ALLOWANCE.replace(bytes);
    let outcome = work();
    let left = ALLOWANCE.replace(outer);
    match outcome {
        Err(_) if left == 0 => check().map(|()| None),
        outcome => outcome.map(Some),
    }
}

pub(crate) fn before_reading(bytes: usize) -> Result<()> {
    ALLOWANCE.set(ALLOWANCE.get().saturating_sub(bytes as u64));
    if ALLOWANCE.get() == 0 { Err(stopped()) } else { check() }
}

#[cold]
fn stopped() -> Box<Exception> {
    Exception::new(ExceptionKind::Fatal, STOPPED, "interrupted")
}

//! Running the text given to EVAL.

use std::sync::Arc;

use esql_runtime::{Exception, Result, Text, Value};
use foldhash::HashMap;

use super::{Activation, Run, Vm};
use crate::bytecode::{Chunk, EvalOp};
use crate::compile::compile_eval;

/// Each level uses the Rust stack, as does compiling its text.
const MAX_NESTING: usize = 50;
const TEXTS_KEPT: usize = 1024;

#[derive(Default)]
pub(super) struct Evals {
    /// By the address of an instruction of the program, and its text.
    compiled: HashMap<(usize, Text), Arc<Chunk>>,
    nesting: usize,
}

impl Vm {
    /// `frame` is where the values of the frame of `chunk` start, and its depth.
    pub(super) fn eval(
        &mut self,
        run: &mut Run,
        activation: &mut Activation,
        chunk: &Chunk,
        eval: &EvalOp,
        text: &Value,
        frame: (usize, usize),
    ) -> Result<Value> {
        let Value::Character(text) = text else { return Ok(Value::Null) };
        if self.evals.nesting == MAX_NESTING {
            return Err(Exception::recoverable(
                2934,
                format!("EVAL is nested {MAX_NESTING} deep; is this recursion endless?"),
            ));
        }
        let key = (std::ptr::from_ref(eval).addr(), text.detached());
        let compiled = match self.evals.compiled.get(&key) {
            Some(known) => known.clone(),
            None => Arc::new(compile_eval(&run.program.symbols, chunk, eval, text)?),
        };
        // An instruction inside another EVAL does not outlive it, so its address names nothing.
        if self.evals.nesting == 0 {
            if self.evals.compiled.len() == TEXTS_KEPT {
                self.evals.compiled.clear();
            }
            self.evals.compiled.insert(key, compiled.clone());
        }
        self.evals.nesting += 1;
        let run = &mut Run { program: run.program, host: &mut *run.host, mode: run.mode };
        let result = self.execute(run, activation, &compiled, frame.0, frame.1 + 1);
        self.evals.nesting -= 1;
        result
    }
}

//! EVAL. Its text is compiled when it runs, to a chunk that shares the frame of the routine around it.

use std::sync::Arc;

use esql_grammar::ast::Expr;
use esql_runtime::exception::{SourceFile, SourcePlace};
use esql_runtime::{Exception, Result, Type};

use super::{Compiler, Compiling, Symbols, Typed};
use crate::Diagnostic;
use crate::bytecode::{Chunk, EvalForm, EvalOp, Op};

impl Compiler<'_> {
    pub(super) fn eval(&mut self, text: &Expr, form: EvalForm) -> Compiling<Typed> {
        let mark = self.mark();
        let text = self.converted(text, Type::Character)?.operand;
        let eval = Box::new(EvalOp { text, form, environment: self.environment() });
        self.chunk.has_eval = true;
        Ok(self.result(mark, None, |dst| Op::Eval { dst, eval }))
    }
}

pub(crate) fn compile_eval(symbols: &Symbols, outer: &Chunk, eval: &EvalOp, text: &str) -> Result<Chunk> {
    let environment = &eval.environment;
    let file = Arc::new(SourceFile { name: "EVAL".into(), text: text.into() });
    let mut compiler = Compiler::new(symbols, environment.routine);
    // The target of an assignment may name the outer chunk's constants.
    (compiler.chunk.file, compiler.chunk.constants) = (file.clone(), outer.constants.clone());
    (compiler.scope, compiler.code.top) = (environment.scope.clone(), environment.top);
    (compiler.chunk.registers, compiler.chunk.references) = (environment.top.values, environment.top.fields);
    compiler.chunk.kept_registers = environment.top.values;
    // A handler of the routine around it can see its variables afterwards.
    (compiler.in_eval, compiler.has_handlers) = (true, true);

    let parsed = match &eval.form {
        EvalForm::Statements => esql_grammar::parse_statements(text).map(|block| compiler.block(&block)),
        EvalForm::Assigned(target) => {
            esql_grammar::parse_expression(text).map(|expr| _ = compiler.assign_field(target, &expr))
        }
        EvalForm::Value => esql_grammar::parse_expression(text).map(|expr| {
            _ = compiler.value(&expr).map(|value| compiler.emit(Op::Return { value: value.operand }));
        }),
    };
    let compiled = compiler.finish();
    let syntax_errors = parsed.err().into_iter().flatten().map(|error| Diagnostic::from_syntax(&file, error));
    let Some(error) = syntax_errors.chain(compiled.diagnostics).find(Diagnostic::is_error) else {
        return Ok(compiled.chunk);
    };
    let mut exception =
        Exception::recoverable(2402, format!("the text given to EVAL does not compile: {}", error.message));
    exception.source = Some(SourcePlace { file, span: error.span.range(), routine: compiled.chunk.name });
    Err(exception)
}

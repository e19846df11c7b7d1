//! From the sources named on the command line to a module that is ready to run.

use std::path::PathBuf;

use esql_flow::SingleNode;
use esql_flow::report::Reporter;
use esql_interp::{CompileOptions, Module, Program};
use esql_runtime::Value;

use crate::failure::Failure;

/// Reports every error. Warnings are left to `esql check`.
pub fn compile(paths: &[PathBuf], options: CompileOptions) -> Result<Program, Failure> {
    let sources = esql_flow::sources::load(paths)?;
    let program = esql_interp::compile(&sources, options);
    // A file that does not parse defines nothing, so the other files' errors may only be echoes of that.
    let has_syntax_errors = sources.iter().any(|source| !source.errors.is_empty());
    let is_shown = |code| !has_syntax_errors || !matches!(code, "undeclared-name" | "unknown-routine");
    for error in program.diagnostics().filter(|diagnostic| diagnostic.is_error() && is_shown(diagnostic.code)) {
        eprintln!("{}", Reporter::for_stderr().diagnostic(error));
    }
    if program.has_errors() { Err(Failure::Source) } else { Ok(program) }
}

pub fn choose_module<'p>(program: &'p Program, name: Option<&str>) -> Result<&'p Module, Failure> {
    let all: Vec<_> = program.modules().iter().collect();
    let names = |modules: &[&Module]| modules.iter().map(|module| module.full_name()).collect::<Vec<_>>().join(", ");
    Err(Failure::Usage(match (name, &name.map_or(all.clone(), |name| program.find_modules(name))[..]) {
        (_, [module]) => return Ok(module),
        _ if all.is_empty() => "the sources hold no module; one starts with CREATE COMPUTE MODULE".to_owned(),
        (Some(name), []) => format!("there is no module called {name}; the modules are {}", names(&all)),
        (_, several) => format!("choose a module with --module: {}", names(several)),
    }))
}

/// Parses `NAME=VALUE`.
pub fn definition(text: &str) -> Result<(String, String), String> {
    text.split_once('=')
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .ok_or_else(|| "write NAME=VALUE".to_owned())
}

/// Gives the module's EXTERNAL variables the values of `-D`.
pub fn deploy<'p>(
    program: &'p Program,
    module: &'p Module,
    definitions: &[(String, String)],
) -> Result<SingleNode<'p>, Failure> {
    let mut node = SingleNode::new(program, module);
    for (name, text) in definitions {
        let value = Value::from(text.as_str());
        if !program.externals().any(|external| external.name == *name) {
            return Err(Failure::Usage(format!("-D {name}: the sources declare no EXTERNAL variable with that name")));
        }
        for external in program.externals_of(module).into_iter().filter(|external| external.name == *name) {
            let cast = esql_stdlib::cast(&mut Default::default(), &value, external.data_type);
            cast.map_err(|exception| Failure::Usage(format!("-D {name}: {}", exception.root_cause().text)))?;
        }
        node.externals.insert(name.clone(), value);
    }
    let describe = |external: &&esql_interp::External| {
        let (name, line) = (&external.name, external.file.line_and_column(external.span.start as usize).0);
        format!(
            "the EXTERNAL variable {name} ({}:{line}) has no default; give it a value with -D {name}=VALUE",
            external.file.name
        )
    };
    let missing: Vec<_> = node.missing_externals().iter().map(describe).collect();
    if missing.is_empty() { Ok(node) } else { Err(Failure::Usage(missing.join("\nerror: "))) }
}

//! Giving a module the values of its EXTERNAL variables.

use esql_flow::SingleNode;
use esql_interp::{External, Module, Program};
use esql_runtime::Value;

/// Refuses a name that is not declared, a value that will not cast, and a variable that is left without a value, for
/// which `hint` says what to do.
pub fn deploy<'p>(
    program: &'p Program,
    module: &'p Module,
    definitions: &[(String, String)],
    hint: impl Fn(&str) -> String,
) -> Result<SingleNode<'p>, String> {
    let mut node = SingleNode::new(program, module);
    for (name, text) in definitions {
        let value = Value::from(text.as_str());
        if !program.externals().any(|external| external.name == *name) {
            return Err(format!("the sources declare no EXTERNAL variable called {name}"));
        }
        for external in program.externals_of(module).into_iter().filter(|external| external.name == *name) {
            let cast = esql_stdlib::cast(&mut Default::default(), &value, external.data_type);
            cast.map_err(|exception| format!("the EXTERNAL variable {name}: {}", exception.root_cause().text))?;
        }
        node.externals.insert(name.clone(), value);
    }
    let describe = |External { name, file, span, .. }: &External| {
        let line = file.line_and_column(span.start as usize).0;
        format!("the EXTERNAL variable {name} ({}:{line}) has no default; {}", file.name, hint(name))
    };
    let missing: Vec<_> = node.missing_externals().into_iter().map(describe).collect();
    if missing.is_empty() { Ok(node) } else { Err(missing.join("\n")) }
}

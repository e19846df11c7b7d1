//! The module that is made for a test of statements, an expression or a routine.
//!
//! It hands its results over with LOG statements of a catalog of its own, which touches none of the trees.

use std::fmt::Write;

use esql_grammar::ast::{self, DataType, DeclaredType, Direction, Item};
use esql_interp::Source;
use esql_runtime::Value;

use super::case::{Argument, Case};

/// An entry with one insert is the value as CHARACTER; one with two is a parameter's name and value.
pub const CATALOG: &str = "esql test";

/// The source of the module `name`, for a test that has a driver. `sources` are what it is compiled with.
pub fn source(case: &Case, name: &str, sources: &[&Source]) -> Result<Source, String> {
    let subject = &case.subject;
    let given = |part: &Option<String>| part.as_ref().map_or(String::new(), |text| format!("{}\n", text.trim_end()));
    let assemble = |home: Home, last: &str| {
        let schema =
            if home.schema.is_empty() { String::new() } else { format!("BROKER SCHEMA {}\n", home.spelt_schema) };
        let sends = !subject.has_value() || !case.expected.terminals.is_empty();
        let text = format!(
            "{schema}{}CREATE COMPUTE MODULE {name}\n{}CREATE FUNCTION Main() RETURNS BOOLEAN\nBEGIN\n{}{last}RETURN {};\nEND;\nEND MODULE;\n",
            given(&subject.schema),
            given(&subject.routines),
            given(&subject.main),
            if sends { "TRUE" } else { "FALSE" },
        );
        Source { inside: home.module.map(str::to_owned), ..Source::parse(case.title(), text) }
    };
    let within = subject.module.as_deref().map(|name| find_module(sources, name)).transpose()?.unwrap_or_default();
    let Some(routine) = &subject.routine else {
        return Ok(assemble(within, &subject.expr.as_deref().map_or_default(hand_over)));
    };
    // The routine may be one of the test's own.
    let own = assemble(within, "");
    if !own.errors.is_empty() {
        return Ok(own);
    }
    let own = routines(&own).map(|(_, routine)| (within, routine));
    let (home, routine) = find_routine(own.chain(sources.iter().flat_map(|source| routines(source))), routine, within)?;
    Ok(assemble(home, &call(routine, &subject.args)?))
}

/// Where a module or routine is defined.
#[derive(Clone, Copy, Default)]
struct Home<'s> {
    schema: &'s [ast::Ident],
    spelt_schema: &'s str,
    module: Option<&'s str>,
}

impl<'s> Home<'s> {
    fn of(source: &'s Source, module: Option<&'s ast::Module>) -> Self {
        let (schema, spelt_schema) = source
            .syntax
            .schema
            .as_ref()
            .map_or((&[][..], ""), |name| (&name.parts, &source.file.text[name.span.range()]));
        Self { schema, spelt_schema, module: module.map(|module| module.name.text.as_str()) }
    }

    fn full_name(&self, last: Option<&str>) -> String {
        self.schema.iter().map(|part| part.text.as_str()).chain(self.module).chain(last).collect::<Vec<_>>().join(".")
    }

    /// Whether `name` is the end of the full name.
    fn is_named(&self, last: Option<&str>, name: &str) -> bool {
        let mut own = self.schema.iter().map(|part| part.text.as_str()).chain(self.module).chain(last).rev();
        name.rsplit('.').all(|part| own.next().is_some_and(|own| own.eq_ignore_ascii_case(part)))
    }
}

fn modules(source: &Source) -> impl Iterator<Item = &ast::Module> {
    source.syntax.items.iter().filter_map(|item| if let Item::Module(module) = item { Some(module) } else { None })
}

fn routines(source: &Source) -> impl Iterator<Item = (Home<'_>, &ast::Routine)> {
    let scopes = modules(source).map(|module| (Some(module), &module.items)).chain([(None, &source.syntax.items)]);
    scopes.flat_map(move |(module, items)| {
        items.iter().filter_map(move |item| match item {
            Item::Routine(routine) => Some((Home::of(source, module), routine)),
            _ => None,
        })
    })
}

fn find_module<'s>(sources: &[&'s Source], name: &str) -> Result<Home<'s>, String> {
    let all = sources.iter().flat_map(|source| modules(source).map(|module| Home::of(source, Some(module))));
    only(all.filter(|home| home.is_named(None, name)).collect(), "module", name, |home| home.full_name(None))
}

fn find_routine<'s>(
    all: impl Iterator<Item = (Home<'s>, &'s ast::Routine)>,
    name: &str,
    within: Home,
) -> Result<(Home<'s>, &'s ast::Routine), String> {
    let mut found: Vec<_> = all.filter(|(home, routine)| home.is_named(Some(&routine.name.text), name)).collect();
    let is_within = |(home, _): &(Home, _)| home.full_name(None) == within.full_name(None);
    if found.len() > 1 && found.iter().any(is_within) {
        found.retain(is_within);
    }
    only(found, "routine", name, |(home, routine)| home.full_name(Some(&routine.name.text)))
}

fn only<T>(mut found: Vec<T>, what: &str, name: &str, full_name: impl Fn(&T) -> String) -> Result<T, String> {
    match found.len() {
        0 => Err(format!("the sources have no {what} called {name}")),
        1 => Ok(found.remove(0)),
        _ => Err(format!("{name} could be any of {}", found.iter().map(full_name).collect::<Vec<_>>().join(", "))),
    }
}

/// The statements that call a routine. An OUT parameter takes no argument from the test.
fn call(routine: &ast::Routine, arguments: &[Argument]) -> Result<String, String> {
    let is_given =
        |parameter: &&ast::Parameter| parameter.direction != Some(Direction::Out) || type_of(parameter).is_none();
    let wanted: Vec<_> =
        routine.parameters.iter().filter(is_given).map(|parameter| parameter.name.text.as_str()).collect();
    if wanted.len() != arguments.len() {
        let (name, count) = (&routine.name.text, arguments.len());
        return Err(format!("{name} takes the arguments ({}), and `args` has {count}", wanted.join(", ")));
    }
    let (mut before, mut after, mut passed, mut arguments) =
        (String::new(), String::new(), Vec::new(), arguments.iter());
    for parameter in &routine.parameters {
        let scalar_type = type_of(parameter);
        let argument = match is_given(&parameter).then(|| arguments.next()).flatten() {
            Some(Argument::Value(Value::Character(path))) if scalar_type.is_none() => path.to_string(),
            Some(Argument::Value(value)) => value.literal().to_string(),
            Some(Argument::Esql(text)) => text.clone(),
            None => "NULL".into(),
        };
        let (name, variable) = (&parameter.name.text, quoted(&format!("argument {}", parameter.name.text)));
        match (scalar_type, parameter.direction) {
            (_, None | Some(Direction::In)) => {
                passed.push(argument);
                continue;
            }
            (None, _) if parameter.declared == DeclaredType::Variable(DataType::Row) => {
                _ = writeln!(before, "DECLARE {variable} ROW {argument};");
            }
            (None, _) => _ = writeln!(before, "DECLARE {variable} REFERENCE TO {argument};"),
            (Some(scalar_type), _) => {
                _ = writeln!(before, "DECLARE {variable} {scalar_type} {argument};");
                let name = Value::from(name.as_str());
                _ = writeln!(after, "LOG USER TRACE CATALOG '{CATALOG}' VALUES({}, {variable});", name.literal());
            }
        }
        passed.push(variable);
    }
    let call = format!("{}({})", quoted(&routine.name.text), passed.join(", "));
    Ok(before + &if routine.returns.is_some() { hand_over(&call) } else { format!("CALL {call};\n") } + &after)
}

/// `None` for a ROW or a REFERENCE.
fn type_of(parameter: &ast::Parameter) -> Option<String> {
    match parameter.declared {
        DeclaredType::Name | DeclaredType::Namespace => Some("CHARACTER".into()),
        DeclaredType::Variable(data_type) | DeclaredType::Constant(data_type) => {
            esql_interp::runtime_type(data_type).map(|scalar| scalar.to_string())
        }
    }
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// The expression has a line to itself, which reads well in a report and lets it end with a comment.
fn hand_over(expr: &str) -> String {
    format!("LOG USER TRACE CATALOG '{CATALOG}' VALUES(CAST((\n{}\n) AS CHARACTER));\n", expr.trim())
}

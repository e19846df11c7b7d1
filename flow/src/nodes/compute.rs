//! Compute, Filter and Database: the nodes that run an ESQL module.

use std::sync::Arc;

use esql_interp::{ComputeMode, DatabaseErrors, Destination, Diagnostic, Module, ModuleKind, Program, Terminal};
use esql_runtime::message::Assembly;
use esql_runtime::{Result, Value};

use crate::engine::{Binding, Code, Context, Lack, Node, Setup, Validation};
use crate::module;
use crate::paths;

struct EsqlNode {
    code: Arc<Code>,
    /// The place in the program.
    module: usize,
    mode: ComputeMode,
    binding: Binding,
}

pub fn compute(setup: &mut Setup) -> Option<Box<dyn Node>> {
    let mode = |message, local_environment, exception_list| ComputeMode { message, local_environment, exception_list };
    // IBM's "destination" is the LocalEnvironment.
    let modes = [
        ("message", ComputeMode::MESSAGE),
        ("destination", mode(false, true, false)),
        ("destinationAndMessage", mode(true, true, false)),
        ("exception", mode(false, false, true)),
        ("exceptionAndMessage", mode(true, false, true)),
        ("exceptionAndDestination", mode(false, true, true)),
        ("all", ComputeMode::ALL),
    ];
    let mode = setup.choice("computeMode", ComputeMode::MESSAGE, &modes);
    if setup.flag("parserXmlnscUseForXmlnsDomain", false) && names_xmlns(setup) {
        setup.lack("parserXmlnscUseForXmlnsDomain is not supported for ESQL that uses the XMLNS domain");
    }
    build(setup, "computeExpression", ModuleKind::Compute, mode)
}

fn names_xmlns(setup: &Setup) -> bool {
    let mut files = setup.resources.projects.iter().flat_map(|project| project.esql_files());
    files.any(|file| file.source().file.text.split("XMLNS").skip(1).any(|after| !after.starts_with('C')))
}

pub fn filter(setup: &mut Setup) -> Option<Box<dyn Node>> {
    build(setup, "filterExpression", ModuleKind::Filter, ComputeMode::NONE)
}

pub fn database(setup: &mut Setup) -> Option<Box<dyn Node>> {
    build(setup, "statement", ModuleKind::Database, ComputeMode::NONE)
}

fn build(setup: &mut Setup, property: &str, kind: ModuleKind, mode: ComputeMode) -> Option<Box<dyn Node>> {
    let mut binding = Binding {
        data_source: setup.text("dataSource").map(String::from),
        database_errors: DatabaseErrors {
            throw: setup.flag("throwExceptionOnDatabaseError", true),
            warnings_are_errors: setup.flag("treatWarningsAsErrors", false),
        },
        ..Binding::default()
    };
    if kind == ModuleKind::Compute {
        binding.validation =
            Some(setup.validation_or(Validation::Off)).filter(|options| options.validates() && mode.message);
    }
    binding.exits = match kind {
        ModuleKind::Filter => {
            ["true", "false", "unknown"].map(|it| (Destination::Label(it.into()), setup.exit(it))).into()
        }
        _ => Terminal::ALL.map(|it| (Destination::Terminal(it), setup.exit(it.name()))).into(),
    };
    binding.commits = setup.choice("transaction", false, &[("automatic", false), ("commit", true)]);
    // A connection is made when a statement first needs it.
    setup.ignore(&["connectDatasourceBeforeFlowStarts"]);
    let module = find_module(setup, property, kind)?;
    let code = setup.resources.code().clone();
    bind_externals(setup, &code.program, &code.program.modules()[module], &mut binding);
    Some(Box::new(EsqlNode { code, module, mode, binding }))
}

/// The property is `esql://routine/a.b#Module.Main`, or just the module's name. The toolkit leaves out its default,
/// which is the flow's name and the node type's.
fn find_module(setup: &mut Setup, property: &str, kind: ModuleKind) -> Option<usize> {
    let default = format!("{}_{}", setup.flow.name, setup.node.type_name);
    let text = setup.text(property).unwrap_or(&default);
    let code = setup.resources.code();
    let (modules, text) = (code.program.modules(), text.trim_suffix(".Main"));
    let (name, mut found): (_, Vec<_>) = match text.strip_prefix("esql://routine/").and_then(|it| it.split_once('#')) {
        Some((schema, name)) => {
            let is_it = |it: &&Module| it.schema == schema && it.name.eq_ignore_ascii_case(name.trim_matches('"'));
            (format!("{schema}.{name}").trim_start_matches('.').to_owned(), modules.iter().filter(is_it).collect())
        }
        None => (text.to_owned(), code.program.find_modules(text)),
    };
    // A bare name means the flow's own schema before any other.
    let own_schema = setup.flow.name.rsplit_once('.').map_or("", |(schema, _)| schema);
    if found.iter().any(|module| module.schema == own_schema) {
        found.retain(|module| module.schema == own_schema);
    }
    let Some(&module) = found.first() else {
        let word = name.rsplit('.').next().unwrap_or_default().to_uppercase();
        let sources = setup.resources.projects.iter().flat_map(|project| project.esql_files()).map(|it| it.source());
        let suspects = sources.filter(|it| !it.errors.is_empty() && it.file.text.to_uppercase().contains(&word));
        let errors: Vec<_> = suspects.flat_map(|source| source.errors.clone()).collect();
        return refuse_module(setup, &name, &errors);
    };
    let place = modules.iter().position(|known| std::ptr::eq(known, module))?;
    if found.iter().any(|other| other.schema != module.schema) {
        setup.refuse(format!("several schemas have a module {name}; put one before the name"))
    } else if module.kind != kind {
        setup.refuse(format!("{name} is a {:?} module, and this node needs a {kind:?} one", module.kind))
    } else if code.errors[place].is_empty() {
        Some(place)
    } else {
        refuse_module(setup, &name, &code.errors[place])
    }
}

fn refuse_module(setup: &mut Setup, name: &str, errors: &[Diagnostic]) -> Option<usize> {
    let Some(first) = errors.first() else { return setup.refuse(format!("the ESQL module {name} was not found")) };
    let reason =
        format!("the module {name} does not compile: {}:{}: {}", first.file.name, first.place().0, first.message);
    setup.add_lack(Lack { diagnostics: errors.to_vec(), ..Lack::at(setup.node, reason) });
    None
}

/// A user-defined property outranks `[variables]`, which outranks the declaration's default.
fn bind_externals(setup: &mut Setup, program: &Program, module: &Module, binding: &mut Binding) {
    for external in program.externals_of(module) {
        let name = &external.name;
        let variable = || setup.server.settings.variables.get(name).map(|it| it.reveal(&setup.server.settings.folder));
        let text = setup.flow.user_property(setup.index, name).map(|text| Ok(text.to_owned())).or_else(variable);
        match text.map(|text| text.map(|text| paths::cast(Value::from(text), external.data_type))) {
            Some(Ok(Ok(value))) => _ = binding.externals.insert(name.clone(), value),
            Some(Ok(Err(_))) => setup.lack(format!("the value given to {name} is not of type {}", external.data_type)),
            Some(Err(reason)) => setup.lack(format!("{name} has no value: {reason}")),
            None if external.has_default => {}
            None if setup.flow.valueless.iter().any(|known| known.eq_ignore_ascii_case(name)) => {
                binding.externals.insert(name.clone(), Value::Null);
            }
            None => setup.lack(format!("the EXTERNAL variable {name} has no value; give it one under [variables]")),
        }
    }
}

impl Node for EsqlNode {
    fn evaluate(&self, context: &mut Context, mut message: Assembly) -> Result<()> {
        let program = if context.worker.tracer.is_some() { self.code.traced() } else { &self.code.program };
        let module = &program.modules()[self.module];
        // These two change the LocalEnvironment that they are given.
        if module.kind != ModuleKind::Compute {
            message = context.copy_local_environment(message)?;
        }
        let (vm, mut host) = context.esql(&self.binding);
        module::run(vm, (program, module), self.mode, message, &mut host)?;
        host.commit_if_asked()
    }
}

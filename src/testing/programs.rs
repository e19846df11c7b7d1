//! Compiling for tests. The tests that name the same sources share one program, which holds all their drivers. A test
//! whose own ESQL could clash with another's gets a program to itself, from the same parsed files.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use esql_flow::report::Reporter;
use esql_interp::{CompileOptions, Diagnostic, Module, Program, Source};
use esql_runtime::exception::SourceFile;

use super::{Broken, Case, driver};

/// The compiler limits the global variables of a program, and each driver may declare some.
const DRIVERS_IN_A_PROGRAM: usize = 1000;

pub struct Programs<'a> {
    cases: &'a [&'a Case],
    options: CompileOptions,
    reporter: Reporter,
    /// For each set of paths.
    sources: Vec<OnceLock<Result<Vec<Source>, Broken>>>,
    groups: Vec<Group>,
    /// For each case, its group and its place among the members.
    places: Vec<(usize, usize)>,
}

struct Group {
    sources: usize,
    members: Vec<usize>,
    unit: OnceLock<Arc<Unit>>,
}

/// A program, and what each member of its group has in it.
struct Unit {
    program: Program,
    files: Vec<Arc<SourceFile>>,
    /// The report of the errors outside the drivers.
    errors: Option<Broken>,
    drivers: Vec<Result<Option<Driver>, Broken>>,
}

struct Driver {
    /// Its index in the program, unless it does not parse.
    module: Option<usize>,
    errors: String,
}

/// What one test runs.
pub struct Compiled {
    unit: Arc<Unit>,
    member: usize,
}

impl<'a> Programs<'a> {
    pub fn new(cases: &'a [&'a Case], options: CompileOptions, reporter: Reporter) -> Self {
        let (mut sets, mut shared) = (HashMap::<&[PathBuf], usize>::new(), HashMap::new());
        let (mut groups, mut places) = (Vec::<Group>::new(), Vec::new());
        for (index, Case { subject, .. }) in cases.iter().enumerate() {
            let count = sets.len();
            let sources = *sets.entry(&subject.sources).or_insert(count);
            let is_alone = subject.code.is_some() || subject.schema.is_some() || subject.sources.is_empty();
            let open = shared
                .get(&sources)
                .copied()
                .filter(|&group: &usize| !is_alone && groups[group].members.len() < DRIVERS_IN_A_PROGRAM);
            let group = open.unwrap_or_else(|| {
                groups.push(Group { sources, members: Vec::new(), unit: OnceLock::new() });
                groups.len() - 1
            });
            if !is_alone {
                shared.insert(sources, group);
            }
            places.push((group, groups[group].members.len()));
            groups[group].members.push(index);
        }
        Self { cases, options, reporter, sources: sets.values().map(|_| OnceLock::new()).collect(), groups, places }
    }

    /// Compiles the program of a case, unless that has been done.
    pub fn compiled(&self, case: usize) -> Result<Compiled, Broken> {
        let (group, member) = self.places[case];
        let group = &self.groups[group];
        let load =
            || esql_flow::sources::load(&self.cases[case].subject.sources).map_err(|error| error.to_string().into());
        let sources = self.sources[group.sources].get_or_init(load).as_ref().map_err(Arc::clone)?;
        let compile = || Arc::new(self.compile(group, sources));
        let unit = if group.members.len() == 1 { compile() } else { group.unit.get_or_init(compile).clone() };
        Ok(Compiled { unit, member })
    }

    fn compile(&self, group: &Group, sources: &[Source]) -> Unit {
        let first = self.cases[group.members[0]];
        let code = first
            .subject
            .code
            .as_ref()
            .map(|code| Source::parse(format!("{}: {}", first.file_name(), first.name), code));
        let common: Vec<_> = sources.iter().chain(&code).collect();
        let driver = |&member: &usize| {
            let case = self.cases[member];
            let name =
                if case.subject.sources.is_empty() { "UnderTest".into() } else { format!("UnderTest_{}", member + 1) };
            case.subject.has_driver().then(|| driver::source(case, &name, &common)).transpose()
        };
        let drivers: Vec<_> = group.members.iter().map(driver).collect();
        let program =
            esql_interp::compile(common.iter().copied().chain(drivers.iter().flatten().flatten()), self.options);

        let mut errors = HashMap::<_, Vec<&Diagnostic>>::new();
        for error in program.diagnostics().filter(|diagnostic| diagnostic.is_error()) {
            errors.entry(Arc::as_ptr(&error.file)).or_default().push(error);
        }
        let report = |source: &Source| -> String {
            errors
                .get(&Arc::as_ptr(&source.file))
                .into_iter()
                .flatten()
                .map(|error| self.reporter.diagnostic(error))
                .collect()
        };
        // A file that does not parse defines nothing, so the other files' errors may only be echoes of that.
        let all_parse = common.iter().all(|source| source.errors.is_empty());
        let errors: String = common
            .iter()
            .filter(|source| all_parse || !source.errors.is_empty())
            .map(|source| report(source))
            .collect();
        let modules: HashMap<_, _> =
            program.modules().iter().enumerate().map(|(index, module)| (Arc::as_ptr(&module.file), index)).collect();
        let describe = |source: &Source| Driver {
            module: modules.get(&Arc::as_ptr(&source.file)).copied(),
            errors: report(source),
        };
        let drivers = drivers.iter().map(|driver| match driver {
            Ok(source) => Ok(source.as_ref().map(describe)),
            Err(why) => Err(why.as_str().into()),
        });
        let (drivers, files) = (drivers.collect(), sources.iter().map(|source| source.file.clone()).collect());
        Unit { program, files, errors: (!errors.is_empty()).then(|| errors.into()), drivers }
    }
}

impl Compiled {
    pub fn program(&self) -> &Program {
        &self.unit.program
    }

    /// The files on disk, as against the ESQL in test files.
    pub fn files(&self) -> &[Arc<SourceFile>] {
        &self.unit.files
    }

    /// Whether this is the first test of its program.
    pub fn is_first(&self) -> bool {
        self.member == 0
    }

    /// The report of the compile errors that concern this test.
    pub fn errors(&self) -> Option<Broken> {
        self.unit.errors.clone().or_else(|| match &self.unit.drivers[self.member] {
            Ok(Some(driver)) if !driver.errors.is_empty() => Some(driver.errors.as_str().into()),
            _ => None,
        })
    }

    /// The module to run: the test's driver, or else the one called `name`, or else the only one.
    pub fn module(&self, name: Option<&str>) -> Result<&Module, Broken> {
        let program = self.program();
        self.errors().map_or(Ok(()), Err)?;
        if let Some(Driver { module: Some(index), .. }) = self.unit.drivers[self.member].as_ref().map_err(Arc::clone)? {
            return Ok(&program.modules()[*index]);
        }
        let drivers = self.unit.drivers.iter().flatten().flatten().filter(|driver| driver.module.is_some()).count();
        let all: Vec<_> = program.modules()[..program.modules().len() - drivers].iter().collect();
        let names =
            |modules: &[&Module]| modules.iter().map(|module| module.full_name()).collect::<Vec<_>>().join(", ");
        Err(match (name, &name.map_or(all.clone(), |name| program.find_modules(name))[..]) {
            (_, [module]) => return Ok(module),
            _ if all.is_empty() => "the sources hold no module; name their files or folders with `sources`".to_owned(),
            (Some(name), []) => format!("there is no module called {name}; the modules are {}", names(&all)),
            (_, several) => format!("choose a module with `module`: {}", names(several)),
        }
        .into())
    }
}

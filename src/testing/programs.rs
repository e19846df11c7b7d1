//! Compiling for tests. The tests that name the same sources share one program, which holds all their drivers. A test
//! whose own ESQL could clash with another's gets a program to itself, from the same parsed files.
//!
//! As in `esql run`, only the errors that a test can reach, and those in files that it names, stand in its way.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use esql_flow::project::{Build, Project, ProjectKind, Schemas, Selection, Workspace};
use esql_interp::{CompileOptions, Diagnostic, Module, Program, Source};
use esql_runtime::exception::SourceFile;
use esql_runtime::models::Models;

use super::flow::{self, UnderTest};
use super::{Case, driver};

/// The compiler limits the global variables of a program, and each driver may declare some.
const DRIVERS_IN_A_PROGRAM: usize = 1000;

pub struct Programs<'a> {
    cases: &'a [&'a Case],
    options: CompileOptions,
    /// For each set of paths.
    workspaces: Vec<OnceLock<Result<Workspace, String>>>,
    groups: Vec<Group>,
    /// For each case, its group and its place among the members.
    places: Vec<(usize, usize)>,
}

struct Group {
    workspace: usize,
    members: Vec<usize>,
    unit: OnceLock<Result<Arc<Unit>, String>>,
}

/// A program, and what each member of its group has in it.
struct Unit {
    program: Arc<Program>,
    /// A test of a flow is the only member, and has no module.
    flow: Option<UnderTest>,
    models: Arc<Models>,
    files: Vec<Arc<SourceFile>>,
    members: Vec<Member>,
}

struct Member {
    /// Its place in the program, or why there is none.
    module: Result<usize, String>,
    errors: Vec<Diagnostic>,
}

/// What one test runs.
pub struct Compiled {
    unit: Arc<Unit>,
    member: usize,
}

impl<'a> Programs<'a> {
    pub fn new(cases: &'a [&'a Case], options: CompileOptions) -> Self {
        let (mut sets, mut shared) = (HashMap::<[&[PathBuf]; 2], usize>::new(), HashMap::<usize, usize>::new());
        let (mut groups, mut places) = (Vec::<Group>::new(), Vec::new());
        for (index, Case { subject, .. }) in cases.iter().enumerate() {
            let count = sets.len();
            let workspace = *sets.entry([&subject.sources, &subject.schemas]).or_insert(count);
            let is_alone = subject.flow.is_some()
                || subject.code.is_some()
                || subject.schema.is_some()
                || subject.sources.is_empty();
            let has_room = |&group: &usize| !is_alone && groups[group].members.len() < DRIVERS_IN_A_PROGRAM;
            let group = shared.get(&workspace).copied().filter(has_room).unwrap_or_else(|| {
                groups.push(Group { workspace, members: Vec::new(), unit: OnceLock::new() });
                groups.len() - 1
            });
            if !is_alone {
                shared.insert(workspace, group);
            }
            places.push((group, groups[group].members.len()));
            groups[group].members.push(index);
        }
        Self { cases, options, workspaces: sets.values().map(|_| OnceLock::new()).collect(), groups, places }
    }

    /// Compiles the program of a case, unless that has been done.
    pub fn compiled(&self, case: usize) -> Result<Compiled, String> {
        let (group, member) = self.places[case];
        let group = &self.groups[group];
        let open = || Workspace::open(&self.cases[case].subject.sources).map_err(|error| error.to_string());
        let workspace = self.workspaces[group.workspace].get_or_init(open).as_ref()?;
        let compile = || self.compile(group, workspace).map(Arc::new);
        let unit = if group.members.len() == 1 { compile() } else { group.unit.get_or_init(compile).clone() };
        Ok(Compiled { unit: unit?, member })
    }

    fn compile(&self, group: &Group, workspace: &Workspace) -> Result<Unit, String> {
        let projects = projects(workspace)?;
        let files = || projects.iter().flat_map(|project| project.esql_files());
        let first = self.cases[group.members[0]];
        let mut schemas = Schemas::default();
        first.subject.schemas.iter().try_for_each(|path| schemas.add_path(path)).map_err(|error| error.to_string())?;
        let loose = workspace.projects().iter().filter(|project| project.kind == ProjectKind::Loose);
        projects.iter().copied().chain(loose).for_each(|project| schemas.add_project(workspace, project));
        let models = schemas.into_models();
        if let Some(name) = &first.subject.flow {
            let (file, resources) = flow::find(name, workspace, &projects, self.options)?;
            let (flow, lacks) = match UnderTest::link(first, file, &resources) {
                Ok(flow) => (Some(flow), Vec::new()),
                Err(lacks) => (None, lacks),
            };
            let reasons: String = lacks.iter().map(|lack| format!("\n  {lack}")).collect();
            let errors = lacks.into_iter().flat_map(|lack| lack.diagnostics).collect();
            let members = vec![Member { module: Err(format!("the flow {name} is refused:{reasons}")), errors }];
            let files = files().map(|file| file.source().file.clone()).collect();
            return Ok(Unit { files, members, program: resources.code().program.clone(), flow, models });
        }
        let code = first.subject.code.as_ref().map(|code| Source::parse(first.title(), code));
        let chosen = |least| files().filter(move |file| file.selection >= least).map(|file| file.source()).chain(&code);
        let all: Vec<_> = chosen(Selection::Implied).collect();
        let driver = |&member: &usize| {
            let case = self.cases[member];
            let name = if all.is_empty() { "UnderTest".into() } else { format!("UnderTest_{}", member + 1) };
            case.subject.has_driver().then(|| driver::source(case, &name, &all)).transpose()
        };
        let drivers: Vec<_> = group.members.iter().map(driver).collect();
        let build = Build::with_sources(&projects, code.iter().chain(drivers.iter().flatten().flatten()), self.options);

        let program = &build.program;
        let (mut errors, mut modules) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        for error in program.diagnostics().filter(|diagnostic| diagnostic.is_error()) {
            errors.entry(Arc::as_ptr(&error.file)).or_default().push(error);
        }
        for (place, module) in program.modules().iter().enumerate() {
            modules.entry(Arc::as_ptr(&module.file)).or_default().push(place);
        }
        let errors_in = |source: &Source| errors.get(&Arc::as_ptr(&source.file)).into_iter().flatten().copied();
        let modules_in = |source: &Source| modules.get(&Arc::as_ptr(&source.file)).into_iter().flatten().copied();
        let named_errors: Vec<_> = chosen(Selection::Named).flat_map(errors_in).collect();
        // A test in a project's own folder of tests selects none of its files.
        let candidates = [Selection::Named, Selection::InFolder, Selection::Implied]
            .map(|least| chosen(least).flat_map(modules_in).collect::<Vec<_>>());

        let member = |(&case, driver): (&usize, &Result<Option<Source>, String>)| {
            let module = match driver {
                Ok(Some(driver)) => modules_in(driver).next().ok_or_else(|| "the test's ESQL makes no module".into()),
                Ok(None) => choose(program, &candidates, self.cases[case].subject.module.as_deref()),
                Err(why) => Err(why.clone()),
            };
            let mut errors = named_errors.clone();
            errors.extend(driver.iter().flatten().flat_map(errors_in));
            match module {
                Ok(place) => errors.extend(program.errors_of(&program.modules()[place])),
                // A file that did not parse may hold what was meant.
                Err(_) if errors.is_empty() => errors.extend(all.iter().flat_map(|source| &source.errors)),
                Err(_) => {}
            }
            Member { module, errors: build.causes(errors) }
        };
        let members = group.members.iter().zip(&drivers).map(member).collect();
        Ok(Unit {
            files: files().map(|file| file.source().file.clone()).collect(),
            members,
            program: Arc::new(build.program),
            flow: None,
            models,
        })
    }
}

/// The projects that the sources name, with their libraries.
fn projects(workspace: &Workspace) -> Result<Vec<&Project>, String> {
    let is_meant = |project: &&Project| project.is_named || project.esql_files().any(|file| file.is_selected());
    let meant: Vec<_> = workspace.projects().iter().filter(is_meant).collect();
    let applications: Vec<_> = meant.iter().filter(|project| project.kind == ProjectKind::Application).collect();
    if let [one, other, ..] = applications[..] {
        return Err(format!(
            "the sources hold the applications {} and {}; name one with `sources`",
            one.name, other.name
        ));
    }
    let mut projects: Vec<&Project> = Vec::new();
    for project in meant.into_iter().flat_map(|project| workspace.closure(project)) {
        if !projects.iter().any(|known| std::ptr::eq(*known, project)) {
            projects.push(project);
        }
    }
    Ok(projects)
}

/// The only module, or the only one called `name`, in the first of the `candidates` that has any.
fn choose(program: &Program, candidates: &[Vec<usize>; 3], name: Option<&str>) -> Result<usize, String> {
    let modules = program.modules();
    let named = name.map(|name| program.find_modules(name));
    let fits =
        |&place: &usize| named.as_ref().is_none_or(|named| named.iter().any(|one| std::ptr::eq(*one, &modules[place])));
    let mut found = candidates.iter().map(|places| places.iter().copied().filter(fits).collect::<Vec<_>>());
    let names =
        |places: &[usize]| places.iter().map(|&place| modules[place].full_name()).collect::<Vec<_>>().join(", ");
    Err(match (name, &found.find(|found| !found.is_empty()).unwrap_or_default()[..], &candidates[2][..]) {
        (_, &[place], _) => return Ok(place),
        (_, _, []) => "the sources hold no module; name their files or folders with `sources`".to_owned(),
        (Some(name), [], all) => format!("there is no module called {name}; the modules are {}", names(all)),
        (_, several, _) => format!("choose a module with `module`: {}", names(several)),
    })
}

impl Compiled {
    pub fn models(&self) -> Arc<Models> {
        self.unit.models.clone()
    }

    pub fn program(&self) -> &Program {
        &self.unit.program
    }

    /// `None` for a test of a module, and for a flow that is refused, of which `module` gives the reasons.
    pub fn flow(&self) -> Option<&UnderTest> {
        self.unit.flow.as_ref()
    }

    /// The files on disk, as against the ESQL in test files.
    pub fn files(&self) -> &[Arc<SourceFile>] {
        &self.unit.files
    }

    /// Whether this is the first test of its program.
    pub fn is_first(&self) -> bool {
        self.member == 0
    }

    /// The compile errors that concern this test.
    pub fn errors(&self) -> &[Diagnostic] {
        &self.unit.members[self.member].errors
    }

    /// The module to run: the test's driver, or else one of the sources.
    pub fn module(&self) -> Result<&Module, String> {
        self.unit.members[self.member].module.clone().map(|place| &self.program().modules()[place])
    }
}

//! The application that a flow belongs to, and its compiled ESQL.

use std::sync::{Arc, OnceLock};

use esql_interp::{CompileOptions, Diagnostic, Program, Source};
use esql_runtime::exception::SourceFile;
use esql_runtime::models::Models;

use crate::java::Java;
use crate::project::{Build, Project, Workspace};

pub struct Resources<'a> {
    /// The application, and then its libraries.
    pub projects: Vec<&'a Project>,
    pub models: Arc<Models>,
    pub options: CompileOptions,
    code: OnceLock<Arc<Code>>,
    pub(super) java: OnceLock<Arc<Java>>,
}

/// All of an application's ESQL.
pub struct Code {
    pub program: Arc<Program>,
    /// For each module, the errors in what it can reach.
    pub errors: Vec<Vec<Diagnostic>>,
    files: Vec<Arc<SourceFile>>,
    traced: OnceLock<Program>,
}

impl<'a> Resources<'a> {
    pub fn new(workspace: &'a Workspace, project: &'a Project, options: CompileOptions) -> Self {
        let (projects, models) = (workspace.closure(project), workspace.models(project));
        Self { projects, models, options, code: OnceLock::new(), java: OnceLock::new() }
    }

    /// It is compiled when it is first needed.
    pub fn code(&self) -> &Arc<Code> {
        self.code.get_or_init(|| {
            let build = Build::new(&self.projects, self.options);
            let errors = build.program.modules().iter().map(|it| build.causes(build.program.errors_of(it))).collect();
            let parsed = Build::sources(&self.projects).filter(|source| source.errors.is_empty());
            let files = parsed.map(|source| source.file.clone()).collect();
            Arc::new(Code { errors, program: Arc::new(build.program), files, traced: OnceLock::new() })
        })
    }
}

impl Code {
    /// The same text, whatever has become of its files, compiled for user trace. Its modules and SHARED variables
    /// have the same places.
    pub fn traced(&self) -> &Program {
        self.traced.get_or_init(|| {
            let sources: Vec<_> = self.files.iter().map(|file| Source::parse(&file.name, &file.text)).collect();
            esql_interp::compile(&sources, CompileOptions { traced: true, ..CompileOptions::default() })
        })
    }
}

//! Bringing in messages and sources.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use esql_flow::InputFormat;
use esql_flow::project::{Project, Schemas, Selection, Workspace};
use esql_flow::sources::about;
use esql_runtime::CodePage;
use esql_runtime::domain::{DomainId, Options};
use esql_runtime::message::{Assembly, Properties};
use esql_runtime::models::Models;
use esql_runtime::source::Source;

use crate::Shell;
use crate::problem::{Done, Failed, Problem, usage};

impl Shell {
    /// Makes a file, or standard input for `-`, the input message. Nothing is parsed yet.
    pub fn open(&mut self, path: &Path, domain: Option<DomainId>, code_page: Option<CodePage>) -> Result<(), Failed> {
        self.attempt(|shell| shell.open_message(path, domain, code_page).map(drop))
    }

    /// Loads the projects of these sources, with their libraries.
    pub fn load(&mut self, paths: &[PathBuf]) -> Result<(), Failed> {
        self.attempt(|shell| if paths.is_empty() { Ok(()) } else { shell.add_sources(paths) })
    }

    /// Those of the sources that are loaded come after these. `options` name the DFDL message of a file.
    pub fn use_schemas(&mut self, schemas: Schemas, options: Options) {
        self.session.vm.tree.models = schemas.clone().into_models();
        (self.schemas, self.parser_options) = (schemas, options);
    }

    pub fn models(&self) -> &Models {
        &self.session.vm.tree.models
    }

    pub(crate) fn open_empty_message(&mut self) {
        let vm = &mut self.session.vm;
        let input = Assembly::new(&mut vm.tree);
        Properties { creation_time: vm.context.clock.now(), ..Properties::default() }.add_to(&mut vm.tree, input.root);
        self.session.set_input(input);
        _ = self.go_to_body();
    }

    /// Gives a few words on the message.
    fn open_message(&mut self, path: &Path, domain: Option<DomainId>, code_page: Option<CodePage>) -> Done<String> {
        let source = match path == Path::new("-") {
            true => Source::from_reader(io::stdin().lock()),
            false => File::open(path).and_then(Source::from_file),
        };
        let source = source.map_err(|error| about(path, error))?;
        let (start, length) = (source.window(0, CodePage::DETECTION_LEN)?, source.len());
        let mut format =
            InputFormat::new(domain.or_else(|| InputFormat::domain_of_file(path)), code_page, &start.bytes)?
                .with_options(self.parser_options.clone());
        format.properties.creation_time = self.session.vm.context.clock.now();
        let input = format.receive(&mut self.session.vm.tree, source)?;
        self.session.set_input(input);
        self.go_to_body()?;
        let description = format!("InputRoot.{} is {}, {length} bytes", format.domain.name(), path.display());
        self.greeting = Some(description.clone());
        Ok(description)
    }

    pub(super) fn open_command(&mut self, argument: &str) -> Done {
        let words = words(argument)?;
        let ([path, rest @ ..], ..=3) = (&words[..], words.len()) else {
            return usage("write :open FILE [DOMAIN [CCSID]]");
        };
        if path == "-" {
            return usage("standard input holds the entries, so the message must be in a file");
        }
        let domain = rest.first().map(|name| DomainId::from_name(&name.to_ascii_uppercase())).transpose()?;
        let code_page = match rest.get(1).map(|ccsid| ccsid.parse()) {
            Some(Ok(ccsid)) => Some(CodePage::new(ccsid, 0)?),
            Some(Err(_)) => return usage("a CCSID is a number, such as 1208 for UTF-8"),
            None => None,
        };
        let description = self.open_message(Path::new(path), domain, code_page)?;
        self.host.console.note(description);
        Ok(())
    }

    pub(super) fn load_command(&mut self, argument: &str) -> Done {
        let paths: Vec<_> = words(argument)?.into_iter().map(PathBuf::from).collect();
        match &paths[..] {
            [message] if InputFormat::domain_of_file(message).is_some() => self.open_command(argument),
            _ => self.load_sources(&paths),
        }
    }

    pub(super) fn load_sources(&mut self, paths: &[PathBuf]) -> Done {
        if paths.is_empty() {
            return usage("no source has been loaded; :load SOURCE does that");
        }
        self.add_sources(paths)?;
        let summary = self.module_names();
        self.host.console.note(if summary.is_empty() { "loaded".to_owned() } else { format!("modules: {summary}") });
        Ok(())
    }

    /// A file that is named must parse, or nothing is loaded. Any other error is reported, and its routine throws.
    fn add_sources(&mut self, paths: &[PathBuf]) -> Done {
        let workspace = Workspace::open(paths)?;
        // Even a source that is refused is what `:reload` is to read next.
        self.loaded.retain(|known| !paths.contains(known));
        self.loaded.extend_from_slice(paths);
        workspace.projects().iter().for_each(|project| self.schemas.add_project(&workspace, project));
        self.session.vm.tree.models = self.schemas.clone().into_models();
        let files: Vec<_> = workspace.projects().iter().rev().flat_map(Project::esql_files).collect();
        if files.is_empty() {
            return usage("there is no .esql file there");
        }
        let named = files.iter().filter(|file| file.selection == Selection::Named);
        let mut errors: Vec<_> = named.flat_map(|file| file.source().errors.clone()).collect();
        if errors.is_empty() {
            self.session.define(files.iter().map(|file| file.source().clone()).collect(), false, |_| true);
            let selected = || files.iter().filter(|file| file.is_selected());
            let all = self.session.program().diagnostics().filter(|error| error.is_error());
            errors.extend(
                all.filter(|error| selected().any(|file| Arc::ptr_eq(&file.source().file, &error.file))).cloned(),
            );
        }
        if errors.is_empty() { Ok(()) } else { Err(Problem::Source(errors)) }
    }
}

/// File names, which may be quoted. On Windows a backslash is part of one.
pub(super) fn words(argument: &str) -> Done<Vec<String>> {
    if Path::new(argument).exists() {
        return Ok(vec![argument.to_owned()]);
    }
    let argument = if cfg!(windows) { argument.replace('\\', "/") } else { argument.to_owned() };
    let Some(words) = shlex::split(&argument) else { return usage("a quote is not closed") };
    let in_home = |word: &String| Some(std::env::home_dir()?.join(word.strip_prefix("~/")?).display().to_string());
    Ok(words.into_iter().map(|word| in_home(&word).unwrap_or(word)).collect())
}

//! The test runner. docs/testing.md gives the format of a test file.
//!
//! `file` reads tests, `programs` compiles each set of sources once, `execute` runs one test to an `Outcome`, and
//! `verdict` holds that against what the test expects. Only `programs` and `execute` know that a test runs one
//! module, or with `flow` a whole flow.

mod bless;
mod case;
mod diff;
mod driver;
mod execute;
mod field;
mod file;
mod fixture;
mod flow;
mod input;
pub mod junit;
mod keys;
mod outcome;
mod probe;
mod programs;
mod stubs;
mod verdict;

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use esql_flow::report::Reporter;
use esql_interp::CompileOptions;

pub use bless::{Fix, bless};
pub use case::Case;
pub use file::TestFile;

use self::programs::Programs;
use crate::observe::Coverage;

/// Set to 1, it has the effect of `--bless`, on the project's own tests too.
pub const BLESS_VARIABLE: &str = "ESQL_BLESS";
const SUFFIX: &str = ".test.toml";

#[derive(Clone, Copy)]
pub struct Settings {
    pub jobs: usize,
    /// For the tests that set none. With no limit at all, the code is exactly what `esql run` runs.
    pub timeout: Option<Duration>,
    pub coverage: bool,
    pub trace: bool,
    pub reporter: Reporter,
}

impl Default for Settings {
    fn default() -> Self {
        let timeout = Some(Duration::from_secs(10));
        Self { jobs: 1, timeout, coverage: false, trace: false, reporter: Reporter { colour: false } }
    }
}

pub struct Report<'c> {
    /// In the order of the cases.
    pub results: Vec<TestResult<'c>>,
    /// Empty unless it was asked for.
    pub coverage: Coverage,
}

pub struct TestResult<'c> {
    pub case: &'c Case,
    /// None if the test passed.
    pub problems: Vec<Problem>,
    /// The test never ran, as its sources do not compile or its files cannot be read.
    pub is_broken: bool,
    pub trace: String,
    pub time: Duration,
}

/// One way in which a test failed.
pub struct Problem {
    pub text: String,
    /// The changes that would make the test expect what happened. Empty if that is for a person to decide.
    pub fixes: Vec<Fix>,
}

impl Problem {
    fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), fixes: Vec::new() }
    }
}

impl TestResult<'_> {
    pub fn passed(&self) -> bool {
        self.problems.is_empty()
    }

    pub fn can_be_blessed(&self) -> bool {
        !self.passed() && self.problems.iter().all(|problem| !problem.fixes.is_empty())
    }

    pub fn explanation(&self) -> String {
        self.problems.iter().map(|problem| problem.text.trim_end()).collect::<Vec<_>>().join("\n")
    }
}

pub fn wants_blessing() -> bool {
    std::env::var_os(BLESS_VARIABLE).is_some_and(|value| !value.is_empty() && value != "0")
}

/// Each file that is named, and the `*.test.toml` files under each folder.
pub fn find(paths: &[PathBuf]) -> io::Result<Vec<PathBuf>> {
    let (mut found, mut seen) = (Vec::new(), BTreeSet::new());
    for path in paths {
        let mut files = vec![path.clone()];
        if path.is_dir() {
            files = esql_flow::sources::files_under(path)?;
            files.retain(|file| file.to_string_lossy().to_ascii_lowercase().ends_with(SUFFIX));
        }
        found.extend(files.iter().filter(|file| seen.insert(identity(file))).map(|file| tidy(file)));
    }
    Ok(found)
}

/// Runs tests on `settings.jobs` threads of its own.
pub fn run<'c>(cases: &[&'c Case], settings: Settings) -> Report<'c> {
    let has_limit = settings.timeout.is_some() || cases.iter().any(|case| case.timeout.is_some());
    let options = CompileOptions { observed: has_limit || settings.coverage, traced: settings.trace };
    let (programs, next) = (Programs::new(cases, options), AtomicUsize::new(0));
    let work = || {
        let (mut results, mut coverage) = (Vec::new(), Coverage::default());
        let indexes = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        for index in indexes.take_while(|&index| index < cases.len()) {
            results.push((index, run_one(cases[index], index, &programs, settings, &mut coverage)));
        }
        (results, coverage)
    };
    let (mut results, mut coverage) = (Vec::new(), Coverage::default());
    std::thread::scope(|scope| {
        let start = |_| std::thread::Builder::new().stack_size(esql_interp::STACK_SIZE).spawn_scoped(scope, work);
        let threads: Vec<_> = (0..settings.jobs.min(cases.len()).max(1)).map_while(|job| start(job).ok()).collect();
        assert!(!threads.is_empty(), "the system refused to start a thread");
        for thread in threads {
            let (done, covered) = thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            results.extend(done);
            coverage.merge(covered);
        }
    });
    results.sort_by_key(|(index, _)| *index);
    Report { results: results.into_iter().map(|(_, result)| result).collect(), coverage }
}

fn run_one<'c>(
    case: &'c Case,
    index: usize,
    programs: &Programs,
    settings: Settings,
    coverage: &mut Coverage,
) -> TestResult<'c> {
    let (start, mut trace) = (Instant::now(), String::new());
    let problems = programs.compiled(index).and_then(|compiled| {
        if settings.coverage && compiled.is_first() {
            coverage.add_program(compiled.program(), compiled.files());
        }
        let errors = compiled.errors();
        let report = || errors.iter().map(|error| settings.reporter.diagnostic(error)).collect::<String>();
        match &case.expected.rejected {
            Some(clues) => return Ok(verdict::of_rejection(clues, errors, report)),
            None if !errors.is_empty() => return Err(report()),
            None => {}
        }
        let outcome = execute::execute(case, &compiled, settings, settings.coverage.then_some(coverage), &mut trace)?;
        Ok(verdict::of_outcome(case, &outcome, settings.reporter))
    });
    let is_broken = problems.is_err();
    let problems = problems.unwrap_or_else(|why| vec![Problem::new(why)]);
    TestResult { case, problems, is_broken, trace, time: start.elapsed() }
}

/// The same for every spelling of a path.
fn identity(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

/// A path for a person to read: without `.`, and without `folder/..` where that names the same file.
fn tidy(path: &Path) -> PathBuf {
    use std::path::Component;
    let mut short = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if short.file_name().is_some() && !short.is_symlink() => _ = short.pop(),
            _ => short.push(part),
        }
    }
    if short.as_os_str().is_empty() { ".".into() } else { short }
}

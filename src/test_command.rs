//! `esql test`: finds tests, runs them, and reports.

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use esql::testing::{self, Case, Settings, TestFile, TestResult, junit};
use esql_flow::report::Reporter;
use esql_flow::sources::{about, files_under};

use crate::failure::Failure;

const WATCH_INTERVAL: Duration = Duration::from_millis(200);

/// Runs the tests in *.test.toml files
#[derive(clap::Args)]
#[command(after_help = "A test file, beside the .esql files that it tests:
  [[test]]
  name = \"totals an order\"
  input.file = \"order.xml\"
  out.file = \"order.expected.xml\"

Examples:
  esql test
  esql test tests/ --bless
  esql test -k discount --trace
  esql test --junit results.xml --coverage lcov.info")]
pub struct Arguments {
    /// Test files, or folders to search for them
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,
    /// Runs only the tests whose name or file holds TEXT; give it several times for several
    #[arg(short = 'k', long = "filter", value_name = "TEXT")]
    filters: Vec<String>,
    /// Makes failing tests expect what happened, in golden files and inline; ESQL_BLESS=1 does the same
    #[arg(long)]
    bless: bool,
    /// Writes the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Writes line and branch coverage as lcov
    #[arg(long, value_name = "FILE")]
    coverage: Option<PathBuf>,
    /// Shows each statement, with the values that it read and set
    #[arg(long)]
    trace: bool,
    /// Lists the tests that pass too
    #[arg(short, long)]
    verbose: bool,
    /// Runs the tests again whenever one of their files changes
    #[arg(long, conflicts_with = "bless")]
    watch: bool,
    /// The number of threads [default: one for each processor]
    #[arg(short, long, value_name = "N")]
    jobs: Option<std::num::NonZeroU16>,
    /// The time limit of a test that sets none; 0 for no limit
    #[arg(long, value_name = "SECONDS", default_value_t = 10)]
    timeout: u32,
    /// The parser of the inputs whose test names none
    #[arg(long, value_parser = crate::values::domain)]
    domain: Option<esql_runtime::domain::DomainId>,
    #[command(flatten)]
    model: crate::model::ModelOptions,
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    if !arguments.watch {
        return round(arguments, &Suite::load(arguments)?, arguments.bless || testing::wants_blessing());
    }
    loop {
        let suite = Suite::load(arguments)?;
        let mut watched = arguments.paths.clone();
        watched.extend(suite.files.iter().flat_map(|file| &file.cases).flat_map(Case::paths).map(Path::to_owned));
        watched.sort();
        watched.dedup();
        let before = stamps(arguments, &watched);
        match round(arguments, &suite, false) {
            Err(Failure::ClosedPipe) => return Ok(()),
            outcome => _ = outcome.map_err(Failure::exit),
        }
        eprintln!("watching for changes; Ctrl-C ends\n");
        while stamps(arguments, &watched) == before {
            std::thread::sleep(WATCH_INTERVAL);
        }
    }
}

/// The time and size of each file that tests depend on. A new file in a folder counts if it is a source or a test.
fn stamps(arguments: &Arguments, watched: &[PathBuf]) -> esql_flow::sources::Stamps {
    let (folders, mut files): (Vec<_>, Vec<_>) = watched.iter().cloned().partition(|path| path.is_dir());
    let under = folders.iter().flat_map(|folder| files_under(folder).unwrap_or_default());
    files.extend(under.filter(|file| esql_flow::sources::has_extension(file, "esql")));
    files.extend(testing::find(&arguments.paths).unwrap_or_default());
    esql_flow::sources::stamps(files)
}

struct Suite {
    files: Vec<TestFile>,
    /// The name and the report of each file that could not be read.
    unread: Vec<(String, String)>,
}

impl Suite {
    fn load(arguments: &Arguments) -> io::Result<Self> {
        let mut suite = Self { files: Vec::new(), unread: Vec::new() };
        for path in testing::find(&arguments.paths)? {
            match TestFile::read(&path, Reporter::for_stderr()) {
                Ok(file) => suite.files.push(file),
                Err(report) => suite.unread.push((path.display().to_string(), report)),
            }
        }
        let (model, encoding) = (&arguments.model, arguments.model.encoding.map(i64::from));
        for case in suite.files.iter_mut().flat_map(|file| &mut file.cases) {
            case.use_model(&model.schemas, arguments.domain, model.message.as_deref(), encoding);
        }
        Ok(suite)
    }
}

fn round(arguments: &Arguments, suite: &Suite, blesses: bool) -> Result<(), Failure> {
    let start = Instant::now();
    let filters: Vec<_> = arguments.filters.iter().map(|filter| filter.to_lowercase()).collect();
    let holds = |text: &str| filters.iter().any(|filter| text.to_lowercase().contains(filter));
    let (cases, left_out): (Vec<_>, Vec<_>) = (suite.files.iter().flat_map(|file| &file.cases))
        .partition(|case| filters.is_empty() || holds(&case.name) || holds(case.file_name()));
    let colour = Reporter::for_stdout().colour;
    let processors = || std::thread::available_parallelism().map_or(1, usize::from);
    let settings = Settings {
        jobs: arguments.jobs.map_or_else(processors, |jobs| jobs.get().into()),
        timeout: (arguments.timeout > 0).then(|| Duration::from_secs(arguments.timeout.into())),
        coverage: arguments.coverage.is_some(),
        trace: arguments.trace,
        reporter: Reporter { colour },
    };
    let report = testing::run(&cases, settings);
    let mut out = io::BufWriter::new(io::stdout().lock());
    if blesses && report.results.iter().any(TestResult::can_be_blessed) {
        testing::bless(&report.results)?.iter().for_each(|path| _ = writeln!(out, "wrote {}", path.display()));
        drop(out);
        // What has been written is then tested like anything else.
        return round(arguments, &Suite::load(arguments)?, false);
    }
    suite.unread.iter().for_each(|(_, report)| eprint!("{report}"));
    let failed = report.results.iter().filter(|result| !result.passed()).count();
    let mut summary = format!("{} passed, {failed} failed", cases.len() - failed);
    for (count, what) in [(left_out.len(), "filtered out"), (suite.unread.len(), "of the files not read")] {
        summary += &if count > 0 { format!(", {count} {what}") } else { String::new() };
    }
    summary += &format!(" in {:.2} s", start.elapsed().as_secs_f64());
    if let Some(path) = &arguments.junit {
        write_file(path, &junit::xml(&report.results, &suite.unread))?;
    }
    if let Some(path) = &arguments.coverage {
        let (lcov, [lines, branches]) = report.coverage.lcov();
        write_file(path, &lcov)?;
        summary += &format!("\ncoverage: lines {lines}, branches {branches}");
    }
    let shown = show(&report.results, arguments.verbose, colour, &mut out);
    let shown = shown.and_then(|()| writeln!(out, "{summary}")).and_then(|()| out.flush());
    // The verdict stands even if nobody read the report.
    if !suite.unread.is_empty() || report.results.iter().any(|result| result.is_broken) {
        return Err(Failure::Source);
    }
    if cases.is_empty() {
        let why =
            if left_out.is_empty() { "a test file's name ends with .test.toml" } else { "none matches the filter" };
        eprintln!("error: no tests were found; {why}");
    }
    if failed > 0 || cases.is_empty() { Err(Failure::Run) } else { Ok(shown?) }
}

fn write_file(path: &Path, text: &str) -> io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new(""));
    std::fs::create_dir_all(folder).and_then(|()| std::fs::write(path, text)).map_err(|error| about(path, error))
}

fn show(results: &[TestResult], verbose: bool, colour: bool, out: &mut impl Write) -> io::Result<()> {
    let mut explained = HashSet::new();
    for result in results.iter().filter(|result| verbose || !result.passed() || !result.trace.is_empty()) {
        let case = result.case;
        let word = if result.passed() { console::style("ok  ").green() } else { console::style("FAIL").red().bold() };
        writeln!(out, "{} {}:{}  {}", word.force_styling(colour), case.file_name(), case.line(), case.name)?;
        let mut text = result.explanation();
        // One compile error breaks many tests.
        if result.is_broken && !explained.insert(text.clone()) {
            writeln!(out, "     for the same reason as above")?;
            continue;
        }
        if let Some(source) = case.source.as_ref().filter(|_| !result.passed()) {
            text += &format!("\n{}: {source}", case.basis.as_deref().unwrap_or("source"));
        }
        result.trace.lines().chain(text.lines()).try_for_each(|line| writeln!(out, "     {line}"))?;
        if !text.is_empty() || !result.trace.is_empty() {
            writeln!(out)?;
        }
    }
    Ok(())
}

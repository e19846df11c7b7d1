//! `esql check`: the errors and warnings of files, projects, workspaces and archives.

mod findings;
mod support;
mod svg;

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use clap::ValueEnum;
use esql_flow::project::{Project, Workspace};
use esql_flow::report::Reporter;
use esql_flow::sources;
use esql_interp::Diagnostic;

use crate::failure::Failure;

/// Reports errors and likely mistakes, without running anything
#[derive(clap::Args)]
#[command(after_help = "Examples:
  esql check orders.esql
  esql check workspace/ --deny-warnings --allow unused-variable
  esql check Orders.bar --format json
  esql check Orders.bar --svg drawings/")]
#[command(group(clap::ArgGroup::new("flows").conflicts_with_all(["syntax_only", "deny_warnings", "allow"])))]
pub struct Arguments {
    /// .esql files, folders, projects, workspaces or .bar files
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// Only parses each file: no names are resolved, and there are no warnings
    #[arg(long)]
    syntax_only: bool,
    /// Says which message flows can run, and what each other one lacks
    #[arg(long, group = "flows")]
    support: bool,
    /// Draws each message flow as an SVG file in this folder
    #[arg(long, value_name = "DIR", group = "flows", conflicts_with = "format")]
    svg: Option<PathBuf>,
    /// The settings that --support assumes [default: ./esql.toml, if there is one]
    #[arg(long, value_name = "FILE", requires = "support")]
    config: Option<PathBuf>,
    /// Text to read, or one JSON object a line
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Exits with 2 on warnings too
    #[arg(long)]
    deny_warnings: bool,
    /// Leaves out the warnings with this code
    #[arg(long, value_name = "CODE", value_delimiter = ',')]
    allow: Vec<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    if arguments.support {
        return support::run(&arguments.paths, arguments.config.as_ref(), arguments.format);
    }
    if let Some(folder) = &arguments.svg {
        return svg::run(&arguments.paths, folder);
    }
    let (workspace, failures) = Workspace::open_readable(&arguments.paths);
    let files = workspace.projects().iter().flat_map(Project::esql_files).filter(|file| file.is_selected()).count();
    if files == 0 {
        let reasons: Vec<_> =
            failures.into_iter().map(|(path, error)| sources::about(&path, error).to_string()).collect();
        let paths: Vec<_> = arguments.paths.iter().map(|path| path.display().to_string()).collect();
        let none = format!("there is no .esql file in {}", paths.join(", "));
        return Err(Failure::Usage(if reasons.is_empty() { none } else { reasons.join("\nerror: ") }));
    }
    let unreadable =
        failures.iter().flat_map(|(path, error)| sources::unreadable(path.display().to_string(), error).errors);
    let mut diagnostics = findings::of_workspace(&workspace, arguments.syntax_only);
    // Freeing the syntax trees one by one is wasted on a process that is about to end.
    std::mem::forget(workspace);
    diagnostics.splice(..0, unreadable);
    diagnostics.retain(|found| found.is_error() || !arguments.allow.iter().any(|code| code == found.code));

    // The verdict stands even if nobody reads the report to its end.
    match print(&diagnostics, arguments.format) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => return Err(error.into()),
        _ => {}
    }
    let errors = diagnostics.iter().filter(|found| found.is_error()).count();
    let warnings = diagnostics.len() - errors;
    let [files, error_count, warning_count] = [(files, "file"), (errors, "error"), (warnings, "warning")]
        .map(|(count, noun)| format!("{count} {noun}{}", if count == 1 { "" } else { "s" }));
    _ = writeln!(io::stderr(), "checked {files}: {error_count}, {warning_count}");
    if errors > 0 || arguments.deny_warnings && warnings > 0 { Err(Failure::Source) } else { Ok(()) }
}

fn print(diagnostics: &[Diagnostic], format: Format) -> io::Result<()> {
    let reporter = Reporter::for_stdout();
    let mut output = BufWriter::new(io::stdout().lock());
    for diagnostic in diagnostics {
        match format {
            Format::Text => writeln!(output, "{}", reporter.diagnostic(diagnostic))?,
            Format::Json => writeln!(output, "{}", as_json(diagnostic))?,
        }
    }
    output.flush()
}

fn as_json(diagnostic: &Diagnostic) -> serde_json::Value {
    let (line, column) = diagnostic.place();
    serde_json::json!({
        "file": diagnostic.file.name,
        "line": line,
        "column": column,
        "severity": if diagnostic.is_error() { "error" } else { "warning" },
        "code": diagnostic.code,
        "message": diagnostic.message,
        "help": diagnostic.help,
    })
}

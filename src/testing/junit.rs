//! Results as JUnit XML, which CI servers read: a suite for each test file.

use std::fmt::Write;
use std::time::Duration;

use super::TestResult;

/// `unread` holds the name and the report of each test file that could not be read.
pub fn xml(results: &[TestResult], unread: &[(String, String)]) -> String {
    let mut out =
        format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites{}>\n", totals(results, unread.len()));
    for (file, report) in unread {
        let file = escaped(file);
        _ = writeln!(out, "  <testsuite name=\"{file}\"{}>", totals(&[], 1));
        _ = writeln!(out, "    <testcase name=\"{file}\" classname=\"{file}\">{}</testcase>", failure("error", report));
        out += "  </testsuite>\n";
    }
    for suite in results.chunk_by(|a, b| a.case.file_name() == b.case.file_name()) {
        let file = escaped(suite[0].case.file_name());
        _ = writeln!(out, "  <testsuite name=\"{file}\"{}>", totals(suite, 0));
        for result in suite {
            let (name, line, time) = (escaped(&result.case.name), result.case.line(), result.time.as_secs_f64());
            _ = write!(
                out,
                "    <testcase name=\"{name}\" classname=\"{file}\" file=\"{file}\" line=\"{line}\" time=\"{time:.6}\""
            );
            _ = match if result.is_broken { "error" } else { "failure" } {
                _ if result.passed() => writeln!(out, "/>"),
                element => writeln!(out, ">{}</testcase>", failure(element, &result.explanation())),
            };
        }
        out += "  </testsuite>\n";
    }
    out + "</testsuites>\n"
}

fn totals(results: &[TestResult], unread: usize) -> String {
    let errors = results.iter().filter(|result| result.is_broken).count();
    let failures = results.iter().filter(|result| !result.passed()).count() - errors;
    let time = results.iter().map(|result| result.time).sum::<Duration>().as_secs_f64();
    format!(
        " tests=\"{}\" failures=\"{failures}\" errors=\"{}\" time=\"{time:.6}\"",
        results.len() + unread,
        errors + unread
    )
}

fn failure(element: &str, report: &str) -> String {
    // A report may be coloured for the terminal.
    let report = console::strip_ansi_codes(report);
    let headline =
        report.lines().take(if report.lines().next().is_some_and(|line| line.ends_with(':')) { 2 } else { 1 });
    let headline = headline.map(str::trim).collect::<Vec<_>>().join(" ");
    format!("<{element} message=\"{}\">{}</{element}>", escaped(&headline), escaped(&report))
}

fn escaped(text: &str) -> String {
    esql_flow::markup::escaped(text, false).replace('"', "&quot;")
}

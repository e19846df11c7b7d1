//! The conformance suite: every test under `tests/conformance/`, and every example of the function reference, on the
//! runner of `esql test`. `ESQL_BLESS=1` rewrites what failing tests expect.

use std::fmt::Write;
use std::path::Path;

use esql::testing::{self, Case, Settings, TestFile};
use libtest_mimic::{Arguments, Failed, Trial};

fn main() -> std::process::ExitCode {
    let reporter = Settings::default().reporter;
    let paths = testing::find(&["tests/conformance".into()]).expect("cargo runs tests in the package's folder");
    assert!(!paths.is_empty(), "there are no conformance tests");
    let examples = TestFile::parse(Path::new("reference.test.toml"), &reference_examples(), reporter);
    let files = paths.iter().map(|path| TestFile::read(path, reporter)).chain([examples]);
    let files = files.map(|file| file.unwrap_or_else(|report| panic!("\n{report}")));
    let cases: &'static [Case] = files.flat_map(|file| file.cases).collect::<Vec<_>>().leak();
    let arguments = Arguments::from_args();
    let trials: Vec<_> = cases.iter().map(|case| Trial::test(name(case), move || check(case))).collect();
    if !testing::wants_blessing() {
        return libtest_mimic::run(&arguments, trials).exit_code();
    }
    let is_chosen =
        |(case, trial): &(&Case, Trial)| !arguments.is_filtered_out(trial) && !name(case).starts_with("reference::");
    let chosen: Vec<_> = cases.iter().zip(trials).filter(is_chosen).map(|(case, _)| case).collect();
    let results = testing::run(&chosen, Settings::default()).results;
    testing::bless(&results)
        .expect("the tests can be blessed")
        .iter()
        .for_each(|path| println!("wrote {}", path.display()));
    let left: Vec<_> = results.iter().filter(|result| !result.passed() && !result.can_be_blessed()).collect();
    left.iter().for_each(|result| println!("FAIL {}\n{}", name(result.case), result.explanation()));
    u8::from(!left.is_empty()).into()
}

/// `strings::substring-from-for`
fn name(case: &Case) -> String {
    let file = Path::new(case.file_name()).file_name().unwrap_or_default().to_string_lossy();
    format!("{}::{}", file.trim_end_matches(".test.toml"), case.name)
}

/// Runs a case traced and under a time limit, and then as `esql run` compiles it. Observing must change nothing.
fn check(case: &Case) -> Result<(), Failed> {
    let traced = Settings { trace: true, ..Settings::default() };
    for (settings, how) in [(traced, "traced"), (Settings { timeout: None, ..Settings::default() }, "not observed")] {
        let result = &testing::run(&[case], settings).results[0];
        if !result.passed() {
            let source = case.source.as_deref().unwrap_or_default();
            return Err(
                format!("{}:{} ({how}) {source}\n{}", case.file_name(), case.line(), result.explanation()).into()
            );
        }
    }
    Ok(())
}

/// The examples that the built-in functions declare, as a test file.
fn reference_examples() -> String {
    use toml_writer::ToTomlValue;
    let mut file = String::new();
    for builtin in esql_stdlib::all() {
        for (number, (expr, want)) in (1..).zip(builtin.examples) {
            let name = builtin.name().replace(' ', "-");
            let (expr, want) = (expr.to_toml_value(), want.to_toml_value());
            _ = writeln!(file, "[[test]]\nname = \"{name}-{number}\"\nexpr = {expr}\nwant = {want}");
        }
    }
    file
}

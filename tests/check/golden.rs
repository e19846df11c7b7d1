//! Each `golden/NAME.esql` gives the report in `golden/NAME.txt`. `ESQL_BLESS=1` rewrites the reports.

use std::fs;
use std::path::Path;

use crate::esql;

#[test]
fn reports_equal_their_golden_files() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/check/golden");
    let paths = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
    let sources: Vec<_> = paths.filter(|path| path.extension().is_some_and(|found| found == "esql")).collect();
    assert!(!sources.is_empty());
    for source in sources {
        let outcome = esql(&folder, &format!("check {}", source.file_name().unwrap().display()));
        let report = format!("{}{}exit status {}\n", outcome.output, outcome.errors, outcome.status);
        let golden = source.with_extension("txt");
        if std::env::var_os("ESQL_BLESS").is_some() {
            fs::write(&golden, &report).unwrap();
        }
        let expected = fs::read_to_string(&golden).unwrap_or_default();
        assert!(report == expected, "{} is stale; ESQL_BLESS=1 rewrites it as:\n{report}", golden.display());
    }
}

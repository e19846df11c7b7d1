//! Filters, traces, JUnit XML, coverage and `--watch`.

use std::io::{BufRead, BufReader};

use crate::one_test;
use crate::support::COPY;

#[test]
fn a_filter_picks_tests_and_a_trace_shows_them() {
    let folder = one_test("SET Environment.n = 1;", "out = ''\n[[test]]\nname = 'Failing'\nerror = true");
    folder.test("-k FAIL").showed(1, &["0 passed, 1 failed, 1 filtered out"]);
    folder
        .test("--trace")
        .showed(1, &["ok   m.test.toml:2  t", "2  SET Environment.n = 1\n", "set  Environment.n = 1"]);
}

#[test]
fn junit_xml_is_well_formed_whatever_the_names() {
    let keys = "out = ''\n[[test]]\nname = \"<\\\"&\\u0001\"\nerror = true\n[[test]]\nname = 'broken'\nmodule = 'x'";
    let folder = one_test("", keys);
    folder.write("bad.test.toml", "x = 1").test("--junit out/junit.xml").showed(2, &[]);
    let counts = "main = 'DECLARE s REFERENCE TO InputRoot.XMLNSC.testsuites;'
                  expr = 's.tests || s.failures || s.errors || s.testsuite[2].testcase[2].name'
                  input.file = 'out/junit.xml'
                  want = '412<\"&\\u{1}'";
    folder.write("read.toml", format!("[[test]]\nname = 'r'\n{counts}")).test("read.toml").showed(0, &["1 passed"]);
}

#[test]
fn coverage_counts_lines_and_branches_of_the_sources() {
    let main = "IF InputRoot.JSON.Data.n = 1 THEN
        SET Environment.a = CASE WHEN Environment.b IS NULL THEN 1 END;
    ELSEIF InputRoot.JSON.Data.n = 2 THEN
        WHILE Environment.b DO END WHILE;
    END IF;";
    let folder = one_test(
        main,
        "input = '{\"n\":1}'\nout = ''\n[[test]]\nname = 'u'\nout = ''\n[[test]]\nname = 'v'\nexpr = '1'\nwant = 1",
    );
    folder.test("--coverage lcov.info -j 2").showed(0, &["lines 3 of 4 (75%), branches 3 of 7 (42%)"]);
    let lcov = "TN: SF:m.esql BRDA:2,0,0,1 BRDA:2,0,1,0 BRDA:2,0,2,1 BRDA:3,1,0,1 BRDA:3,1,1,0 BRDA:5,2,0,- BRDA:5,2,1,- \
                BRF:7 BRH:3 DA:2,2 DA:3,1 DA:5,0 DA:7,2 LF:4 LH:3 end_of_record ";
    assert_eq!(folder.read("lcov.info"), lcov.replace(' ', "\n"));
}

#[test]
fn watching_runs_again_when_a_golden_file_changes() {
    let folder = one_test(COPY, "input = '<A/>'\nout.file = 'g.xml'");
    let mut child = folder.write("g.xml", "<A/>").test_command("--watch").spawn().unwrap();
    let mut summaries =
        BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap).filter(|line| line.contains("passed"));
    let first = summaries.next();
    folder.write("g.xml", "<Other/>");
    let second = summaries.next();
    child.kill().and_then(|()| child.wait()).unwrap();
    assert!(first.unwrap().starts_with("1 passed") && second.unwrap().starts_with("0 passed"));
}

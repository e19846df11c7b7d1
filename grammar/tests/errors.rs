//! What is refused, where, and in which words.

use esql_grammar::*;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

/// Each error as `line: message`.
fn errors(source: &str) -> Vec<String> {
    let line = |error: &SyntaxError| source[..error.span.start as usize].matches('\n').count() + 1;
    let errors = parse_interactive(source).err().unwrap_or_default();
    errors.iter().map(|error| format!("{}: {error}", line(error))).collect()
}

/// Each line of `errors.txt` is a source with `\n` for a line break, then its errors, with ` ==> ` before each.
#[test]
fn errors_are_worded_and_placed() {
    let actual = include_str!("errors.txt").lines().map(|line| {
        let source = line.split(" ==> ").next().unwrap();
        (line, format!("{source} ==> {}", errors(&source.replace("\\n", "\n")).join(" ==> ")))
    });
    let wrong: Vec<_> = actual.filter(|(line, actual)| line != actual).map(|(_, actual)| actual).collect();
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

#[test]
fn else_if_is_explained() {
    let error = parse_statements("IF a THEN\nELSE IF b THEN\nEND IF;").unwrap_err().remove(0);
    assert!(error.help.unwrap().contains("ELSEIF"));
}

#[test]
fn a_file_holds_no_loose_statement() {
    let errors = parse_file("DECLARE a INT; SET a = 1;").unwrap_err();
    assert_eq!(errors[0].message, "this statement must be inside a function or a procedure");
}

#[test]
fn input_is_incomplete_only_if_more_could_mend_it() {
    for source in ["IF a THEN", "SET a = 1", "SET a = f(", "SET a = 'b", "/* a", "SET a[] = SELECT b FROM c"] {
        assert!(parse_interactive(source).unwrap_err().iter().all(|error| error.incomplete), "{source}");
    }
    for source in ["IF a != b THEN", "SET a = ;", "END IF;", "BEGIN SET a = X'1';"] {
        assert!(parse_interactive(source).unwrap_err().iter().all(|error| !error.incomplete), "{source}");
    }
    assert!(parse_expression("1 +").unwrap_err()[0].incomplete);
}

#[test]
fn limits_are_stated() {
    for (source, message) in [
        (format!("RETURN {}", "(".repeat(100_000)), "this expression nests more than 250 levels deep"),
        ("BEGIN ".repeat(100_000), "blocks nest more than 250 levels deep here"),
        (format!("RETURN 1{};", " + 1".repeat(20_000)), "this expression is more than 5000 operators deep"),
        (format!("RETURN {}a;", "NOT ".repeat(6_000)), "this expression is more than 5000 operators deep"),
        (" ".repeat(MAX_SOURCE_BYTES + 1), "this source is larger than the limit of 16 MiB"),
    ] {
        assert_eq!(errors(&source), [format!("1: {message}")]);
    }
    let many = errors(&"SET;".repeat(10_000));
    assert_eq!(many[MAX_ERRORS..], ["1: there are more than 100 errors; those from here on are left out"]);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn damaged_text_gives_a_tree_or_errors_inside_it(line: Index, edits: [(Index, Index); 2]) {
        let lines: Vec<_> = include_str!("statements.esql").lines().collect();
        let mut source = line.get(&lines).to_string();
        for (place, replacement) in edits {
            let tokens = highlight(&source);
            let others = ["", "", "(", ")", ";", "'", "\"", ".", ":", "*", "é", "€", "END", "CASE", "SELECT", "FROM"];
            if !tokens.is_empty() {
                source.replace_range(place.get(&tokens).0.range(), replacement.get::<&str>(&others));
            }
        }
        for errors in [parse_interactive(&source).err(), parse_expression(&source).err()].into_iter().flatten() {
            prop_assert!(!errors.is_empty());
            prop_assert!(errors.iter().all(|error| source.get(error.span.range()).is_some()));
        }
    }
}

//! What parses, and into which tree.

use esql_grammar::ast::*;
use esql_grammar::*;

/// One valid statement a line.
const STATEMENTS: &str = include_str!("statements.esql");

fn expr(source: &str) -> Expr {
    parse_expression(source).unwrap_or_else(|errors| panic!("{source}: {errors:?}"))
}

fn statement(source: &str) -> StatementKind {
    parse_statements(source).unwrap_or_else(|errors| panic!("{source}: {errors:?}")).remove(0).kind
}

/// The children of an expression, after the name of its special form if it has one.
fn children(source: &str) -> String {
    let root = expr(source);
    let mut parts = Vec::new();
    if let ExprKind::Special { function, .. } = root.kind {
        parts.push(function.to_owned());
    }
    root.for_each_child(&mut |child| {
        parts.push(match &child.kind {
            ExprKind::Literal(Literal::String(text)) => format!("'{text}'"),
            ExprKind::Literal(Literal::Integer(value)) => value.to_string(),
            _ => source[child.span.range()].to_owned(),
        });
    });
    parts.join(" | ")
}

#[test]
fn every_form_parses_in_either_case_and_spans_its_line() {
    for line in STATEMENTS.lines().flat_map(|line| [line.to_owned(), line.to_lowercase()]) {
        let file = parse_interactive(&line).unwrap_or_else(|errors| panic!("{line}: {errors:?}"));
        let span = match &file.items[..] {
            [Item::Statement(Statement { span, .. }) | Item::Routine(Routine { span, .. })] => span,
            [Item::Module(module)] => &module.span,
            items => panic!("{line}: {items:?}"),
        };
        assert_eq!(span.range(), 0..line.len() - 1, "{line}");
    }
}

#[test]
fn valid_statements_draw_no_error_beside_an_invalid_one() {
    let errors = parse_interactive(&format!("{STATEMENTS}SET a = ;")).unwrap_err();
    assert_eq!(errors.len(), 1, "{errors:?}");
}

#[test]
fn every_unreserved_keyword_is_a_name() {
    let literals_and_reserved = ["CASE", "FROM", "NOT", "WHEN", "NULL", "TRUE", "FALSE", "UNKNOWN"];
    for word in KEYWORDS {
        let mut template = "SET a.@.(t)@.@:@ = a.@ || a.@[1]; @: LOOP LEAVE @; END LOOP @;".to_owned();
        if !literals_and_reserved.contains(word) {
            template += "CREATE FUNCTION @(IN @ INT) RETURNS INT BEGIN DECLARE @, b INT @; SET @ VALUE = f(@, @.x) + @;
                IF @ = 1 AND @ IS NULL THEN MOVE @ TO @; END IF; FOR @ AS @.a[] DO CALL p(@) INTO @; END FOR;
                CREATE LASTCHILD OF @ AS @ NAME (@) VALUE @; RETURN CAST(@ AS CHAR CCSID @); END;";
        }
        let source = template.replace('@', word);
        assert_eq!(parse_interactive(&source).err(), None, "{source}");
    }
}

#[test]
fn operands_are_grouped_and_ordered() {
    for (source, expected) in [
        ("a OR b AND c", "a | b AND c"),
        ("NOT a = b", "a = b"),
        ("NOT a IS NULL AND b", "NOT a IS NULL | b"),
        ("a = NOT b", "a | NOT b"),
        ("a + b || c", "a | b || c"),
        ("a || b * c", "a | b * c"),
        ("a - b - c", "a - b | c"),
        ("-a * b", "-a | b"),
        ("a.* * 2", "a.* | 2"),
        ("9--3", ""),
        ("a BETWEEN b AND c AND d", "a BETWEEN b AND c | d"),
        ("a NOT LIKE'%' ESCAPE e", "a | '%' | e"),
        ("(a - b) DAY TO SECOND", "a | b"),
        ("CASE a IN (1, 2) WHEN TRUE THEN b ELSE c END", "a IN (1, 2) | TRUE | b | c"),
        ("f(SELECT MAX(t.a) FROM x[] AS t WHERE t.b = 1, 0)", "SELECT MAX(t.a) FROM x[] AS t WHERE t.b = 1 | 0"),
        ("SELECT COUNT(*) FROM x[] AS t > 0", "SELECT COUNT(*) FROM x[] AS t | 0"),
        ("a.(t){n}:{m}[<i].b[last]", "t | n | m | i"),
        ("COUNT(*)", "1"),
        ("SUBSTRING(s BEFORE t FOR n)", "SUBSTRING BEFORE | s | t | n"),
        ("SQL.substring(s FROM CASE WHEN a THEN 1 END FOR 2)", "SUBSTRING FROM | s | CASE WHEN a THEN 1 END | 2"),
        ("POSITION(t IN s REPEAT k)", "POSITION REPEAT | t | s | k"),
        ("POSITION(t IN s FROM i REPEAT k)", "POSITION IN | t | s | i | k"),
        ("OVERLAY(s PLACING t FROM i FOR n)", "OVERLAY PLACING | s | t | i | n"),
        ("TRIM(LEADING '0' FROM s)", "TRIM LEADING | s | '0'"),
        ("TRIM(TRAILING FROM s)", "TRIM TRAILING | s"),
        ("TRIM(c FROM s)", "TRIM BOTH | s | c"),
        ("TRIM(FROM s)", "TRIM BOTH | s"),
        ("ROUND(x, 2 MODE round_up)", "ROUND MODE | x | 2 | 'ROUND_UP'"),
        ("EXTRACT(year FROM d)", "EXTRACT FROM | 'YEAR' | d"),
        ("CONTEXTREFERENCE(NODENAME n LEVELNAME s)", "CONTEXTREFERENCE | 'NODENAME' | n | 'LEVELNAME' | s"),
        ("CONTEXTINVOCATIONNODE().NodeType", "CONTEXT FIELD | CONTEXTINVOCATIONNODE() | 'NodeType'"),
        ("ASBITSTREAM(r OPTIONS o CCSID c ENCODING e)", "r | e | c | o"),
    ] {
        assert_eq!(children(source), expected, "{source}");
    }
}

#[test]
fn literals_have_their_values() {
    let hours = Qualifier { first: IntervalField::Hour, last: IntervalField::Minute };
    for (source, expected) in [
        ("04", Literal::Integer(4)),
        ("0xFFFFFFFFFFFFFFFF", Literal::Integer(-1)),
        ("-9223372036854775808", Literal::Integer(i64::MIN)),
        ("9223372036854775808", Literal::Decimal("9223372036854775808".into())),
        ("5.10", Literal::Decimal("5.10".into())),
        ("DECIMAL 'NaN'", Literal::Decimal("NaN".into())),
        ("5.1E-3", Literal::Float("5.1E-3".into())),
        (r#"'it''s "" D:\'"#, Literal::String(r#"it's "" D:\"#.into())),
        ("'a\r\nb'", Literal::String("a\nb".into())),
        ("x'0aFF'", Literal::Blob(vec![10, 255])),
        ("B'10'", Literal::Bit(vec![true, false])),
        ("date '2024-03-09'", Literal::Datetime(DataType::Date, "2024-03-09".into())),
        (
            "INTERVAL -'1:30' HOUR TO MINUTE",
            Literal::Interval { negative: true, text: "1:30".into(), qualifier: hours },
        ),
        ("/* a /* b */ c */ NULL", Literal::Null),
        ("/* in/*.xml */ UNKNOWN /* b */", Literal::Unknown),
        ("/*!{ TRUE }!*/", Literal::Boolean(true)),
    ] {
        std::assert_matches!(expr(source).kind, ExprKind::Literal(found) if found == expected, "{source}");
    }
}

#[test]
fn a_keyword_after_a_field_type_is_a_name_or_a_clause() {
    for (source, has_name, expected_part) in [
        ("SET a.(t)VALUE = 1;", true, None),
        ("SET a.(t) name = 1;", true, None),
        ("SET a.(t) VALUE = 1;", false, Some(FieldPart::Value)),
        ("SET a.(t)value VALUE = 1;", true, Some(FieldPart::Value)),
    ] {
        let StatementKind::Set { target, part, .. } = statement(source) else { panic!("{source}") };
        assert_eq!(
            (matches!(target.steps[0].name, StepName::Named { .. }), part),
            (has_name, expected_part),
            "{source}"
        );
    }
}

#[test]
fn last_is_an_index_unless_it_is_declared() {
    for (prefix, is_backward) in [("", true), ("DECLARE last INT 1;", false)] {
        let block = parse_statements(&format!("{prefix} DETACH a.b[last];")).unwrap();
        let StatementKind::Detach(path) = &block[block.len() - 1].kind else { panic!() };
        assert_eq!(matches!(path.steps[0].index, Index::Backward(None)), is_backward);
    }
}

#[test]
fn parse_takes_arguments_by_position() {
    let StatementKind::Create(create) = statement("CREATE LASTCHILD OF r PARSE(b,,cs,,,,opts);") else { panic!() };
    let BitStream { encoding, ccsid, set, message_type, format, options, .. } = *create.parse.unwrap();
    let given = [encoding, ccsid, set, message_type, format, options].map(|argument| argument.is_some());
    assert_eq!(given, [false, true, false, false, false, true]);
}

#[test]
fn a_file_from_windows_parses() {
    let file =
        parse_file("\u{feff}BROKER SCHEMA a.shared\r\nPATH b.out, \"\";\r\nDECLARE größe INT; -- c\r\n\x1a").unwrap();
    assert_eq!(file.schema.unwrap().parts[1].text, "shared");
    assert_eq!((file.path.len(), file.path[1].parts[0].text.as_str(), file.items.len()), (2, "", 1));
    for header in ["", "BROKER SCHEMA a;", "BROKER SCHEMA a; PATH b;", "PATH b"] {
        assert_eq!(parse_file(header).err(), None, "{header}");
    }
}

#[test]
fn visitors_reach_every_expression_and_path() {
    let source = "IF a THEN SET b.{c} = d[e]; ELSE WHILE f DO CREATE FIELD g IDENTITY (h) VALUE i; END WHILE; END IF;";
    let mut roots = String::new();
    let note =
        |roots: &mut String, expr: &Expr| expr.walk(&mut |inner| roots.push_str(&source[inner.span.range()][..1]));
    parse_statements(source).unwrap()[0].walk(&mut |statement| {
        statement.for_each_part(&mut |part| match part {
            Part::Expr(expr) => note(&mut roots, expr),
            Part::Path(path) => {
                roots.push_str(&path.root.text);
                path.for_each_expr(&mut |expr| note(&mut roots, expr));
            }
            Part::Block(_) => {}
        });
    });
    assert_eq!(roots, "abcdefghi");
}

#[test]
fn long_chains_parse() {
    assert_eq!(expr(&vec!["a"; MAX_EXPRESSION_DEPTH as usize].join(" || ")).depth, MAX_EXPRESSION_DEPTH);
    let source = format!("IF a THEN {} END IF;", "ELSEIF b THEN ".repeat(10_000));
    std::assert_matches!(statement(&source), StatementKind::If { branches, .. } if branches.len() == 10_001);
}

#[test]
fn highlighting_tells_keywords_from_names() {
    use TokenClass::*;
    let classes: Vec<_> = highlight("DECLARE set /* c */ INT 1 ? 'open").into_iter().map(|(_, class)| class).collect();
    assert_eq!(classes, [Keyword, Name, Comment, Type, Number, Invalid, String]);
}

//! How long `esql check` takes over 100,000 generated lines, in several shapes: `cargo bench --bench check`.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const LINES: usize = 100_000;
const RUNS: usize = 7;

fn main() {
    let modules = LINES.div_ceil(module(0).lines().count());
    println!("{:<44} {:>8} {:>10} {:>10}", "sources", "lines", "fastest", "median");
    measure("100 applications with one library", modules, |number| format!("App{}/m{number}.esql", number % 100), true);
    measure("one application, a file for each module", modules, |number| format!("App/m{number}.esql"), true);
    measure("one file", modules, |_| "App/all.esql".to_owned(), true);
    measure("one application, whose library is missing", modules, |number| format!("App/m{number}.esql"), false);
}

fn measure(title: &str, modules: usize, file_of: fn(usize) -> String, has_library: bool) {
    let workspace = tempfile::tempdir().unwrap();
    let mut files = std::collections::BTreeMap::new();
    for number in 0..modules {
        files.entry(file_of(number)).or_insert_with(|| "PATH common;\n".to_owned()).push_str(&module(number));
    }
    if has_library {
        files.insert("Common/common/text.esql".to_owned(), library());
    }
    for (path, text) in &files {
        write(workspace.path(), path, text);
    }
    let mut times: Vec<_> = (0..RUNS).map(|_| check(workspace.path(), if has_library { 0 } else { 2 })).collect();
    times.sort();
    let lines: usize = files.values().map(|text| text.lines().count()).sum();
    println!("{title:<44} {lines:>8} {:>7} ms {:>7} ms", times[0].as_millis(), times[RUNS / 2].as_millis());
}

fn write(workspace: &Path, path: &str, text: &str) {
    let project = path.split('/').next().unwrap();
    let references = if project == "Common" { "" } else { "<project>Common</project>" };
    let description =
        format!("<projectDescription><name>{project}</name><projects>{references}</projects></projectDescription>");
    fs::create_dir_all(workspace.join(path).parent().unwrap()).unwrap();
    fs::write(workspace.join(project).join(".project"), description).unwrap();
    fs::write(workspace.join(path), text).unwrap();
}

fn check(workspace: &Path, expected_status: i32) -> Duration {
    let mut command = Command::new(env!("CARGO_BIN_EXE_esql"));
    command.arg("check").arg(workspace).stdout(Stdio::null()).stderr(Stdio::null());
    let start = Instant::now();
    assert_eq!(command.status().unwrap().code(), Some(expected_status));
    start.elapsed()
}

/// About 1,000 lines.
fn library() -> String {
    let routine = |number| {
        format!(
            "CREATE FUNCTION pad{number}(IN text CHARACTER, IN width INTEGER) RETURNS CHARACTER
BEGIN
  IF LENGTH(text) >= width THEN
    RETURN LEFT(text, width);
  END IF;
  DECLARE filler CHARACTER REPLICATE('0', width - LENGTH(text));
  RETURN filler || text;
END;
"
        )
    };
    format!("BROKER SCHEMA common\n{}", (0..125).map(routine).collect::<String>())
}

/// It has one warning, so that drawing those is measured too.
fn module(number: usize) -> String {
    let pad = number % 125;
    format!(
        "DECLARE ns{number} NAMESPACE 'urn:example:orders:{number}';
CREATE COMPUTE MODULE Orders{number}
  DECLARE region EXTERNAL CHARACTER 'north';
  CREATE FUNCTION Main() RETURNS BOOLEAN
  BEGIN
    CALL CopyMessageHeaders();
    DECLARE total DECIMAL 0;
    DECLARE spare INTEGER;
    DECLARE i INTEGER 1;
    DECLARE source REFERENCE TO InputRoot.XMLNSC.ns{number}:Order;
    DECLARE line REFERENCE TO source.ns{number}:Lines.ns{number}:Line[1];
    CREATE FIELD OutputRoot.JSON.Data.lines IDENTITY (JSON.Array)lines;
    SET OutputRoot.JSON.Data.id = pad{pad}(source.(XMLNSC.Attribute)id, 12);
    SET OutputRoot.JSON.Data.region = COALESCE(source.ns{number}:Region, region);
    SET OutputRoot.JSON.Data.day = CAST(CURRENT_DATE AS CHARACTER FORMAT 'yyyy-MM-dd');
    -- One member for each line of the order.
    WHILE LASTMOVE(line) DO
      SET OutputRoot.JSON.Data.lines.Item[i].code = UPPER(TRIM(line.ns{number}:Code));
      SET OutputRoot.JSON.Data.lines.Item[i].amount = CAST(line.Price AS DECIMAL) * CAST(line.Count AS INTEGER);
      SET total = total + OutputRoot.JSON.Data.lines.Item[i].amount;
      SET i = i + 1;
      MOVE line NEXTSIBLING REPEAT TYPE NAME;
    END WHILE;
    SET Environment.Variables.large[] = SELECT l.Code AS code FROM source.Lines.Line[] AS l WHERE l.Count > 100;
    IF total > 1000 AND source.Customer.Kind IN ('trade', 'staff') THEN
      SET OutputRoot.JSON.Data.total = ROUND(total * 0.9, 2);
    ELSEIF total = 0 THEN
      THROW USER EXCEPTION MESSAGE 2951 VALUES ('order ' || source.Id || ' is empty');
    END IF;
    RETURN TRUE;
  END;

  CREATE PROCEDURE CopyMessageHeaders() BEGIN
    DECLARE I INTEGER 1;
    DECLARE J INTEGER CARDINALITY(InputRoot.*[]);
    WHILE I < J DO
      SET OutputRoot.*[I] = InputRoot.*[I];
      SET I = I + 1;
    END WHILE;
  END;
END MODULE;
"
    )
}

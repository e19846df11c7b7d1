//! Databases, from `esql.toml`.

use std::process::{Command, Stdio};

use crate::support::{Folder, Ran, finish, numbered};

fn shop() -> Folder {
    let folder = Folder::with_main(
        "INSERT INTO Database.SHOP.SEEN VALUES (InputRoot.JSON.Data.n);
        SET OutputRoot.JSON.Data.q = 100 / InputRoot.JSON.Data.n;",
    );
    folder.write("esql.toml", "[databases.MAIN]\nschemas = ['SHOP']\nsetup = 'tables.sql'");
    folder.write("tables.sql", "\u{feff}CREATE TABLE IF NOT EXISTS SHOP.SEEN (N INT PRIMARY KEY);\r\n");
    folder
}

fn eval(folder: &Folder, text: &str) -> Ran {
    let mut command = Command::new(env!("CARGO_BIN_EXE_esql"));
    command.args(["eval", text, "--config"]).arg(folder.path("esql.toml"));
    finish(command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap())
}

const COUNT: &str = "SELECT COUNT(*) FROM Database.SHOP.SEEN";

#[test]
fn each_message_is_a_transaction_on_any_thread() {
    let folder = shop();
    folder.pipe(numbered(0..40), "--records lines --jobs 3 --failed failed.jsonl").failed(1, &["by zero"]);
    eval(&folder, COUNT).gave("39\n");
    assert_eq!(folder.read("failed.jsonl"), numbered([0]));
}

#[test]
fn an_error_is_reported_with_its_statement_unless_the_node_says_not_to() {
    let folder = shop();
    folder.pipe(numbered([5, 5]), "--records lines").failed(1, &["23505", "INSERT INTO SHOP.SEEN VALUES (?)"]);
    folder.pipe(numbered([5]), "--no-throw-on-database-error").gave("{\"q\":20}\n");
    folder.pipe(numbered([5]), "--data-source OTHER").failed(2, &["[databases.OTHER]"]);
}

#[test]
fn each_entry_of_the_shell_is_a_transaction() {
    let folder = shop();
    eval(&folder, "INSERT INTO Database.SHOP.SEEN VALUES (1); 1").gave("1\n");
    eval(&folder, "INSERT INTO Database.SHOP.SEEN VALUES (2); 1 / 0").failed(1, &["by zero"]);
    eval(&folder, COUNT).gave("1\n");
}

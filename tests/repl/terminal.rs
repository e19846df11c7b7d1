//! The line editor, through a pseudo-terminal. Each step waits for what the last one printed.

use rexpect::session::{PtySession, spawn_command};

use crate::support::Folder;

/// Only ends a test that would otherwise hang.
const PATIENCE_MS: u64 = 120_000;
/// The editor turns on bracketed paste when it starts to read an entry.
const READY: &str = "\x1b[?2004h";

struct Terminal(PtySession);

impl Terminal {
    fn open(folder: &Folder, arguments: &[&str]) -> Self {
        let mut command = folder.command(arguments);
        command.env("TERM", "xterm").env_remove("NO_COLOR");
        let mut terminal = Self(spawn_command(command, Some(PATIENCE_MS)).unwrap());
        terminal.sees(READY);
        terminal
    }

    fn types(&mut self, keys: &str) -> &mut Self {
        self.0.send(keys).and_then(|_| self.0.flush()).unwrap();
        self
    }

    /// Gives what came before `text`.
    #[track_caller]
    fn sees(&mut self, text: &str) -> String {
        self.0.exp_string(text).unwrap()
    }

    #[track_caller]
    fn enters(&mut self, keys: &str, expected: &str) {
        let shown = self.types(keys).sees(READY);
        let printed = shown.rsplit("\x1b[?2004l").next().unwrap();
        assert!(printed.contains(expected), "{printed:?}");
    }
}

#[test]
fn tab_completes_fields_variables_functions_and_commands() {
    let folder = Folder::new();
    let mut terminal = Terminal::open(&folder, &["repl", "o.xml"]);
    terminal.enters("InputR\t.X\t.or\t.It\t[2].un\t\r", "'2'");
    terminal.enters("DECLARE shop NAMESPACE 'urn:shop'; DECLARE quantity INT 41;\r", "");
    terminal.enters("quanti\t + 1\r", "42");
    terminal.enters("uppe\t('a')\r", "'A'");
    terminal.enters(":cd O\t.id\t\r", "");
    terminal.enters(":pw\t\r", "InputRoot.XMLNSC.shop:Order.(XMLNSC.Attribute)id");
    terminal.enters(":open o.j\t\r", "InputRoot.JSON is o.json");
}

#[test]
fn an_entry_spans_lines_is_coloured_and_is_remembered_by_the_next_run() {
    let folder = Folder::new();
    let mut terminal = Terminal::open(&folder, &["repl"]);
    terminal.types("CASE WHEN TRUE\r").sees("\x1b[35mWHEN");
    terminal.enters("THEN 6 * 7\rEND\r", "42");
    terminal.types("\x04").0.exp_eof().unwrap();
    Terminal::open(&folder, &["repl"]).enters("\x1b[A\r", "42");
}

#[test]
fn ctrl_c_stops_a_loop_that_catches_everything_and_keeps_the_state() {
    let folder = Folder::new();
    let mut terminal = Terminal::open(&folder, &["repl"]);
    terminal.enters("DECLARE n INT 0;\r", "");
    terminal.types("LOOP BEGIN DECLARE EXIT HANDLER FOR SQLSTATE LIKE '%' BEGIN END; SET n = n + 1; ");
    terminal.types("IF n = 9 THEN LOG EVENT VALUES(n); END IF; END; END LOOP;\r").sees("event: BIP");
    assert!(terminal.types("\x03").sees(READY).contains("interrupted"));
    terminal.enters("dropped\x03", "");
    terminal.enters("n >= 9\r", "TRUE");
}

#[test]
fn eval_escapes_what_it_prints_on_a_terminal() {
    let folder = Folder::new();
    let command = folder.command(&["eval", "InputBody.Data.note", "-i", "o.json"]);
    assert_eq!(spawn_command(command, Some(PATIENCE_MS)).unwrap().exp_eof().unwrap(), "x\\u{1b}[2Jy\r\n");
}

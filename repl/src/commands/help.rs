//! `:help`: on the shell, a command, a built-in function, a routine or a constant.

use super::COMMANDS;
use crate::Shell;
use crate::problem::{Done, usage};

const INTRODUCTION: &str = "\
The prompt is the Main of a Compute module. Type:
  an expression     InputRoot.XMLNSC.Order.Item[2]
  statements        SET OutputRoot.JSON.Data.total = 1.50 * 3;
  a definition      CREATE FUNCTION twice(n INT) RETURNS INT RETURN 2 * n;
Tab completes, also the names of fields. Ctrl-C stops what is running. A PATH may start from `here`.
";

impl Shell {
    pub(super) fn help_command(&mut self, topic: &str) -> Done {
        let topic = topic.trim_end_matches(['(', ')']);
        let text = match topic {
            "" => format!("{INTRODUCTION}\n{}\n\n:help functions lists the functions.", command_lines(|_| true)),
            "functions" => function_list(),
            _ if let Some(heading) = self.routine_heading(topic) => heading,
            _ if let Some(entries) = builtin_help(topic) => as_plain_text(&entries),
            _ if let Some(value) = esql_stdlib::constant(topic) => {
                format!("{topic} is the constant {}", value.literal())
            }
            _ if let Some(command) = super::find(topic.trim_start_matches(':')) => {
                command_lines(|name| name == command.name())
            }
            _ => return usage(format!("there is no function, routine or command called {topic}{}", similar(topic))),
        };
        self.host.console.line(text);
        Ok(())
    }

    /// A routine's source up to its body, and where that is.
    fn routine_heading(&self, wanted: &str) -> Option<String> {
        let (_, file, name) = self.session.routines().find(|(name, ..)| name.eq_ignore_ascii_case(wanted))?;
        let text = &file.text[name.start as usize..];
        let tokens = esql_grammar::highlight(text);
        let starts_body = |word: &str| ["BEGIN", "RETURN", ";"].iter().any(|start| start.eq_ignore_ascii_case(word));
        let end = tokens
            .iter()
            .find(|(span, _)| starts_body(&text[span.range()]))
            .map_or(text.len(), |(span, _)| span.start as usize);
        Some(format!("{}\n  at {}:{}", text[..end].trim_end(), file.name, file.line_and_column(name.start as usize).0))
    }
}

/// `SUBSTRING` stands for `SUBSTRING FROM` and its other forms too.
fn builtin_help(wanted: &str) -> Option<String> {
    let is_wanted = |name: &&str| {
        [name, name.split(' ').next().unwrap_or(name)].iter().any(|form| form.eq_ignore_ascii_case(wanted))
    };
    let forms = esql_stdlib::all().filter(|builtin| builtin.names.iter().any(is_wanted));
    forms.map(|builtin| builtin.help()).reduce(|first, second| format!("{first}\n{second}"))
}

fn command_lines(is_listed: impl Fn(&str) -> bool) -> String {
    let listed = COMMANDS.iter().filter(|command| is_listed(command.name()));
    listed.map(|command| format!("  :{:27}{}", command.usage, command.summary)).collect::<Vec<_>>().join("\n")
}

fn function_list() -> String {
    let family = |family: &esql_stdlib::builtin::Family| {
        let names: Vec<_> = family.builtins.iter().map(|builtin| builtin.name()).collect();
        let lines: Vec<_> = names.chunks(6).map(|line| line.join(", ")).collect();
        format!("{}\n  {}", family.title, lines.join(",\n  "))
    };
    esql_stdlib::functions::FAMILIES.iter().map(family).collect::<Vec<_>>().join("\n")
}

/// Code is indented instead of fenced.
fn as_plain_text(markdown: &str) -> String {
    let (mut lines, mut is_code) = (Vec::new(), false);
    for line in markdown.lines() {
        if line.starts_with("```") {
            is_code = !is_code;
        } else {
            lines.push(format!("{}{line}", if is_code { "  " } else { "" }));
        }
    }
    lines.join("\n")
}

fn similar(topic: &str) -> String {
    let topic = topic.to_ascii_uppercase();
    let is_similar = |name: &&str| name.contains(&topic) || name.len() > 2 && topic.contains(name);
    let names: Vec<_> = esql_stdlib::all().map(|builtin| builtin.name()).filter(is_similar).collect();
    if names.is_empty() {
        "; :help functions lists them".to_owned()
    } else {
        format!("; there is {}", names.join(", "))
    }
}

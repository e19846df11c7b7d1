//! `esql eval`: one expression, for a script.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use clap::{ValueEnum, ValueHint};
use esql_repl::Format;
use esql_runtime::view::Layout;

use crate::failure::Failure;
use crate::repl::Setting;

/// Prints the value of an expression
#[derive(clap::Args)]
#[command(after_help = "Examples:
  esql eval \"CAST(CURRENT_DATE AS CHARACTER FORMAT 'EEEE')\"
  esql eval 'InputRoot.XMLNSC.Order.Item[2].Price' -i order.xml
  esql eval 'SELECT I.sku, I.price FROM InputBody.Data.items.Item[] AS I' < order.json
  esql eval \"DECLARE s NAMESPACE 'urn:shop'; InputBody.s:Order\" -i order.xml --output-format json")]
pub struct Arguments {
    /// Statements may come first, each with its ;
    #[arg(value_name = "EXPRESSION", allow_hyphen_values = true)]
    expression: String,
    /// The input message, or - for standard input [default: standard input, if the expression names the message]
    #[arg(short, long = "input", value_name = "FILE", value_hint = ValueHint::FilePath)]
    input: Option<PathBuf>,
    /// How the result is printed. Each member of a list is printed by itself
    #[arg(long, value_enum, value_name = "FORMAT", default_value = "plain")]
    output_format: OutputFormat,
    #[command(flatten)]
    setting: Setting,
}

#[derive(Clone, Copy, ValueEnum)]
enum OutputFormat {
    /// A value with no quotes; a field that has children as XML if it is XML, and otherwise as JSON
    Plain,
    /// As plain, but a value as ESQL spells it
    Literal,
    Json,
    Xml,
    /// A line for each field
    Compact,
    /// As a Trace node writes it
    Tree,
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    // An expression that needs no message must not use up the input of the script around it.
    let is_piped = names_message(&arguments.expression) && !io::stdin().is_terminal();
    let input = arguments.input.as_deref().or(is_piped.then_some(Path::new("-")));
    let (mut shell, loaded) = arguments.setting.shell(input)?;
    loaded?;
    let format = match arguments.output_format {
        OutputFormat::Plain => Format::Plain,
        OutputFormat::Literal => Format::Literal,
        OutputFormat::Json => Format::Json,
        OutputFormat::Xml => Format::Xml,
        OutputFormat::Compact => Format::Tree(Layout::Compact),
        OutputFormat::Tree => Format::Tree(Layout::Trace),
    };
    Ok(shell.print(&arguments.expression, format)?)
}

fn names_message(text: &str) -> bool {
    let mut words = esql_grammar::highlight(text).into_iter().map(|(span, _)| &text[span.range()]);
    words.any(|word| matches!(word, "InputRoot" | "InputBody" | "InputProperties"))
}

//! `esql eval`: a whole result, in a form that scripts can read.

use std::io::Write;

use esql_interp::Evaluated;
use esql_runtime::domain::{DomainId, Output};
use esql_runtime::tree::{NodeId, Tree};
use esql_runtime::value::literal::{write_bare, write_literal};
use esql_runtime::view::{Layout, Prefixes, View};
use esql_runtime::{CodePage, Result, Value, field_type};

use crate::console::Escaping;
use crate::problem::{Done, Failed};
use crate::shell::source_file;
use crate::{Shell, formats};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    /// A value with no quotes; a field that has children as XML if it is XML, and otherwise as JSON.
    #[default]
    Plain,
    Literal,
    Json,
    Xml,
    Tree(Layout),
}

impl Shell {
    /// Runs statements, and then prints the expression that follows the last `;`. Each member of a list gets a line.
    pub fn print(&mut self, text: &str, format: Format) -> Result<(), Failed> {
        self.attempt(|shell| {
            let split = last_statement_end(text).filter(|&end| esql_grammar::parse_interactive(&text[..end]).is_ok());
            let (statements, last) = text.split_at(split.unwrap_or(0));
            shell.enter_esql(&source_file("argument", statements))?;
            match shell.enter_esql(&source_file("argument", last.trim_start()))? {
                Some(evaluated) => shell.print_result(&evaluated, format),
                None => Ok(()),
            }
        })
    }

    fn print_result(&mut self, evaluated: &Evaluated, format: Format) -> Done {
        let namespaces = self.session.namespaces();
        let printer =
            Printer { format, view: View { colour: false, ..self.view(Layout::Compact, Prefixes(&namespaces)) } };
        let (tree, console) = (&mut self.session.vm.tree, &mut self.host.console);
        let mut drain: Box<dyn Write> =
            if console.is_terminal { Box::new(Escaping::new(console)) } else { Box::new(console) };
        formats::stream(&mut drain, CodePage::UTF8, |out| printer.result(tree, evaluated, out))?;
        drop(drain);
        if let &Evaluated::Missing { parent, filter, .. } = evaluated {
            let explanation = self.explain(parent, &filter);
            self.host.console.note(explanation);
        }
        Ok(())
    }
}

/// Where the last `;` ends that has more than a comment after it.
fn last_statement_end(text: &str) -> Option<usize> {
    let mut tokens = esql_grammar::highlight(text);
    tokens.retain(|(_, class)| *class != esql_grammar::TokenClass::Comment);
    tokens.iter().rev().skip(1).find(|(span, _)| &text[span.range()] == ";").map(|(span, _)| span.end as usize)
}

struct Printer<'a> {
    format: Format,
    view: View<'a>,
}

impl Printer<'_> {
    fn result(&self, tree: &mut Tree, evaluated: &Evaluated, out: &mut Output) -> Result<()> {
        match evaluated {
            Evaluated::Value(value) => self.value(tree, value, out),
            Evaluated::Missing { is_list: true, .. } => Ok(()),
            Evaluated::Missing { .. } => self.value(tree, &Value::Null, out),
            &(Evaluated::Field(field) | Evaluated::Row(field)) => self.field(tree, field, out),
            Evaluated::List { parent, filter } => {
                let mut members = tree.walk(*parent);
                while let Some(member) = members.next(tree)? {
                    if filter.accepts(tree.name(member), tree.kind(member)) {
                        self.field(tree, member, out)?;
                        out.checkpoint()?;
                    }
                }
                Ok(())
            }
        }
    }

    fn value(&self, tree: &mut Tree, value: &Value, out: &mut Output) -> Result<()> {
        match self.format {
            Format::Plain => write_bare(out.text, value),
            Format::Literal | Format::Tree(_) => write_literal(out.text, value),
            Format::Json | Format::Xml => {
                let name = tree.plain_name("Value");
                let field = tree.new_loose(name, field_type::NAME_VALUE, DomainId::NONE);
                tree.set_value(field, value.clone());
                return self.field(tree, field, out);
            }
        }
        out.text.push(b'\n');
        Ok(())
    }

    fn field(&self, tree: &mut Tree, field: NodeId, out: &mut Output) -> Result<()> {
        let domain = match self.format {
            Format::Tree(layout) => return View { layout, escapes: false, ..self.view }.whole(tree, field, out),
            Format::Json => DomainId::JSON,
            Format::Xml => DomainId::XMLNSC,
            Format::Plain | Format::Literal => {
                let field = formats::content(tree, field)?;
                if formats::is_scalar(tree, field)? {
                    let value = tree.value(field)?;
                    return self.value(tree, &value, out);
                }
                if formats::is_xml(tree.domain(field)) { DomainId::XMLNSC } else { DomainId::JSON }
            }
        };
        formats::write_as(tree, field, domain, out)?;
        if out.text.last() != Some(&b'\n') {
            out.text.push(b'\n');
        }
        Ok(())
    }
}

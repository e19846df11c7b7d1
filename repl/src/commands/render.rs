//! A field as XML, JSON or bytes, on the screen or in a file.

use std::path::Path;

use esql_flow::files::Replacement;
use esql_flow::sources::about;
use esql_interp::Evaluated;
use esql_runtime::domain::{DomainId, Options};
use esql_runtime::{CodePage, Value};

use super::load::words;
use crate::console::Escaping;
use crate::problem::{Done, usage};
use crate::{Shell, formats};

const BYTES_IN_A_LINE: usize = 100;
const CUT_SHORT: &str = "… the rest is left out; :limit shows more";

impl Shell {
    pub(super) fn text_command(&mut self, path: &str, domain: DomainId) -> Done {
        let field = self.field(path)?;
        let (tree, console) = (&mut self.session.vm.tree, &mut self.host.console);
        let Some(lines) = self.lines else {
            formats::stream(&mut Escaping::new(&mut *console), CodePage::UTF8, |out| {
                formats::write_as(tree, field, domain, out)
            })?;
            console.line("");
            return Ok(());
        };
        let (start, is_whole) =
            formats::start_of(lines * BYTES_IN_A_LINE, |out| formats::write_as(tree, field, domain, out))?;
        if start.is_empty() && !is_whole {
            return usage("this field is too large to convert for a view; name a part of it, or use :limit off");
        }
        let indented = if domain == DomainId::JSON { formats::indented_json } else { formats::indented_xml };
        let text = indented(&String::from_utf8_lossy(&start));
        text.lines().take(lines).for_each(|line| console.line(line));
        if !is_whole || text.lines().nth(lines).is_some() {
            console.line(CUT_SHORT);
        }
        Ok(())
    }

    /// A body is in its own code page, and text is in UTF-8.
    pub(super) fn hex_command(&mut self, path: &str) -> Done {
        let most = 16 * self.lines.unwrap_or(1 << 20);
        let evaluated = self.locate(path)?;
        let field =
            if matches!(evaluated, Evaluated::Value(_)) { None } else { Some(self.field_of(&evaluated, path)?) };
        let tree = &mut self.session.vm.tree;
        let field = field.map(|field| formats::content(tree, field)).transpose()?;
        let (bytes, is_whole) = match (field, evaluated.value(tree)) {
            (Some(body), _) if formats::is_body(tree, body) => {
                formats::start_in(tree.code_page_of(body)?, most, |out| tree.write(body, &Options::default(), out))?
            }
            (_, Ok(Value::Blob(bytes))) => formats::start_of(most, |out| out.raw(&bytes))?,
            (_, Ok(Value::Character(text))) => formats::start_of(most, |out| out.raw(text.as_bytes()))?,
            (_, other) => {
                return usage(format!(":hex shows a body, a BLOB or a CHARACTER value, not {}", other?.type_name()));
            }
        };
        self.host.console.line(formats::hex_dump(&bytes));
        if !is_whole {
            self.host.console.line(CUT_SHORT);
        }
        Ok(())
    }

    /// The file is replaced only once the whole body has been written.
    pub(super) fn save_command(&mut self, argument: &str) -> Done {
        let [name] = &words(argument)?[..] else { return usage("write :save FILE") };
        let (path, root) = (Path::new(name), self.field("OutputRoot")?);
        let tree = &mut self.session.vm.tree;
        let Some(body) = tree.body_of(root)? else { return usage("OutputRoot has no body") };
        let mut new = Replacement::of(path).map_err(|error| about(path, error))?;
        formats::stream(new.file(), tree.code_page_of(body)?, |out| tree.write(body, &Options::default(), out))?;
        Ok(new.commit().map_err(|error| about(path, error))?)
    }
}

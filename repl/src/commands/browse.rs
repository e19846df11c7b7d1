//! Moving about the trees, and listing what is in scope.

use esql_interp::Evaluated;
use esql_runtime::Value;
use esql_runtime::names::Atom;
use esql_runtime::tree::NodeId;
use esql_runtime::view::{Layout, Limits, Prefixes, quoted_name, text_literal};

use crate::problem::{Done, usage};
use crate::shell::{HERE, source_file};
use crate::{Shell, formats};

/// The fields at the start of a message that are searched for namespace declarations.
const FIELDS_SEARCHED: usize = 2000;
const VALUE_BYTES: usize = 60;
const PROMPT_CHARACTERS: usize = 24;

impl Shell {
    pub(crate) fn go_to_body(&mut self) -> Done {
        let root = self.field("/")?;
        let body = formats::content(&mut self.session.vm.tree, root)?;
        self.session.set_reference(HERE, body);
        self.place = None;
        Ok(())
    }

    pub(super) fn cd_command(&mut self, path: &str) -> Done {
        if path.is_empty() {
            return self.go_to_body();
        }
        let field = self.field(path)?;
        self.session.set_reference(HERE, field);
        let tree = &self.session.vm.tree;
        let name = match tree.parent(field) {
            Some(_) => quoted_name(tree.local_name(field)).into_owned(),
            None => self.path_of(field)?,
        };
        self.place = Some(name.chars().take(PROMPT_CHARACTERS).collect());
        Ok(())
    }

    pub(super) fn ls_command(&mut self, path: &str) -> Done {
        let (field, lines) = (self.field(path)?, self.lines.unwrap_or(usize::MAX));
        let limits = Limits { depth: 1, children: lines, fields: lines, value_bytes: VALUE_BYTES };
        let title = self.path_of(field)?;
        self.show_tree(field, Layout::Compact, Some(&title), Some(limits))
    }

    pub(super) fn pwd_command(&mut self, _: &str) -> Done {
        let here = self.field("")?;
        let path = self.path_of(here)?;
        self.host.console.line(path);
        Ok(())
    }

    pub(super) fn tree_command(&mut self, path: &str, layout: Layout) -> Done {
        let field = self.field(path)?;
        let title = self.path_of(field)?;
        self.show_tree(field, layout, Some(&title), self.limits())
    }

    /// The path from the correlation name or variable whose tree holds `field`.
    pub(crate) fn path_of(&mut self, field: NodeId) -> Done<String> {
        let root = self.session.vm.tree.ancestors(field).last().unwrap_or(field);
        let name = self.session.name_of_root(root).unwrap_or_else(|| "ROW".to_owned());
        Ok(name + &Prefixes(&self.session.namespaces()).path(&mut self.session.vm.tree, None, field)?)
    }

    pub(super) fn namespaces_command(&mut self, _: &str) -> Done {
        let (here, mut declared) = (self.field("")?, 0);
        let tree = &mut self.session.vm.tree;
        let (mut fields, mut found, mut next) = (tree.ancestors(here).collect::<Vec<_>>(), Vec::new(), 0);
        while let Some(&field) = fields.get(next) {
            fields.extend(tree.glimpse(field, FIELDS_SEARCHED.saturating_sub(fields.len()).min(50)).children);
            let name = tree.name(field);
            if let (true, Value::Character(uri)) =
                (name.namespace == Atom::XMLNS_URI || name.local == Atom::XMLNS, tree.own_value(field))
            {
                let prefix = if name.local == Atom::XMLNS { "ns" } else { tree.local_name(field) };
                found.push((prefix.replace(|c: char| !c.is_alphanumeric(), "_"), uri.to_string()));
            }
            next += 1;
        }
        for (prefix, uri) in found {
            if uri.is_empty() || Prefixes(&self.session.namespaces()).of(&uri).is_some() {
                continue;
            }
            let numbered = (2..).map(|number| format!("{prefix}{number}"));
            let free = std::iter::once(prefix.clone()).chain(numbered).find(|name| !self.session.knows(name));
            let statement = format!("DECLARE {} NAMESPACE {};", free.unwrap_or_default(), text_literal(&uri));
            self.enter_esql(&source_file("command", &statement))?;
            self.host.console.line(statement);
            declared += 1;
        }
        if declared == 0 {
            self.host.console.note("no namespace near here lacks a prefix");
        }
        Ok(())
    }

    pub(super) fn vars_command(&mut self, _: &str) -> Done {
        self.list_variables(|_| true)?;
        let routines: Vec<_> = self.session.routines().map(|(name, ..)| name).collect();
        for (title, names) in [("routines", routines.join(", ")), ("modules", self.module_names())] {
            if !names.is_empty() {
                self.host.console.line(format_args!("{title}: {names}"));
            }
        }
        Ok(())
    }

    pub(super) fn list_variables(&mut self, is_listed: impl Fn(&str) -> bool) -> Done {
        for (name, type_name, _) in self.session.variables().into_iter().filter(|(name, ..)| is_listed(name)) {
            let mut line = format!("{} {type_name} ", quoted_name(&name)).into_bytes();
            match self.session.peek(&name) {
                Some(Evaluated::Value(value)) => {
                    line.extend(b"= ");
                    self.view(Layout::Compact, Prefixes::default()).value(&value, VALUE_BYTES, &mut line);
                }
                Some(Evaluated::Field(field)) if type_name == "REFERENCE" => {
                    line.extend(format!("TO {}", self.path_of(field)?).bytes());
                }
                Some(Evaluated::Field(row)) => {
                    line.extend(self.session.vm.tree.remainder(row, None).to_string().bytes())
                }
                _ => line.extend(b"(not yet set)"),
            }
            line.push(b'\n');
            self.host.console.put(&line);
        }
        Ok(())
    }

    pub(super) fn limit_command(&mut self, lines: &str) -> Done {
        match (lines, lines.parse()) {
            ("", _) => self.host.console.line(self.lines.map_or("off".to_owned(), |lines| lines.to_string())),
            ("off", _) => self.lines = None,
            (_, Ok(lines @ 1..=1_000_000)) => self.lines = Some(lines),
            _ => return usage("give a number of lines from 1 to 1000000, or off"),
        }
        Ok(())
    }
}

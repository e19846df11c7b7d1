//! Showing a result at the prompt, in no more lines than the limit.

use esql_interp::Evaluated;
use esql_runtime::tree::{Filter, NodeId, Position};
use esql_runtime::view::{Layout, Limits, Prefixes, View};
use esql_runtime::{CodePage, Value, field_type, interrupt};

use crate::problem::{Done, Problem, usage};
use crate::{Shell, formats};

const VALUE_BYTES_IN_A_TREE: usize = 120;
const BYTES_IN_A_LINE: usize = 80;
/// What may be read from disk to find the next member of a list.
const READ_FOR_A_MEMBER: u64 = 2 << 20;

impl Shell {
    pub(crate) fn show(&mut self, evaluated: &Evaluated) -> Done {
        match *evaluated {
            Evaluated::Value(ref value) => self.show_value("", value),
            Evaluated::Field(field) | Evaluated::Row(field) => {
                let title = matches!(evaluated, Evaluated::Row(_)).then_some("ROW");
                return self.show_member("", field, title, self.limits());
            }
            Evaluated::List { parent, filter } => return self.show_list(parent, &filter),
            Evaluated::Missing { parent, filter, is_list } => {
                if is_list {
                    self.host.console.line("LIST{}")
                } else {
                    self.show_value("", &Value::Null)
                }
                let explanation = self.explain(parent, &filter);
                self.host.console.note(explanation);
            }
        }
        Ok(())
    }

    /// A number's literal does not tell its type, so at a terminal that is added.
    fn show_value(&mut self, label: &str, value: &Value) {
        let mut line = label.as_bytes().to_vec();
        let most = self.lines.map_or(usize::MAX, |lines| lines.saturating_mul(BYTES_IN_A_LINE / 4));
        self.view(Layout::Compact, Prefixes::default()).value(value, most, &mut line);
        if self.host.console.colour && matches!(value, Value::Integer(_) | Value::Decimal(_) | Value::Float(_)) {
            line.extend(format!("  \x1b[2m{}\x1b[0m", value.type_name()).bytes());
        }
        line.push(b'\n');
        self.host.console.put(&line);
    }

    /// A field with no children is only its value.
    fn show_member(&mut self, label: &str, field: NodeId, title: Option<&str>, limits: Option<Limits>) -> Done {
        let tree = &mut self.session.vm.tree;
        let children = tree.glimpse(field, 2).children;
        let is_text = matches!(children[..], [only] if tree.domain(only).is_text_content(tree.kind(only)));
        let is_container = tree.own_value(field).is_null() && tree.kind(field) & field_type::VALUE == 0;
        if (!tree.may_have_children(field) && !is_container) || is_text {
            let value = tree.value(field)?;
            self.show_value(label, &value);
            return Ok(());
        }
        let title = title.or(tree.local_name(field).is_empty().then_some("ROW"));
        self.host.console.put(label.as_bytes());
        self.show_tree(field, Layout::Compact, title, limits)
    }

    /// Streams, as the list may be of any length.
    fn show_whole_list(&mut self, parent: NodeId, filter: &Filter) -> Done {
        let (mut members, mut shown) = (self.session.vm.tree.walk(parent), 0);
        while !self.host.console.is_closed
            && let Some(member) = members.next(&mut self.session.vm.tree)?
        {
            interrupt::check()?;
            if filter.accepts(self.session.vm.tree.name(member), self.session.vm.tree.kind(member)) {
                shown += 1;
                self.show_member(&format!("[{shown}] "), member, None, None)?;
            }
        }
        if shown == 0 {
            self.host.console.line("LIST{}");
        }
        Ok(())
    }

    fn show_list(&mut self, parent: NodeId, filter: &Filter) -> Done {
        let Some(limits) = self.limits() else { return self.show_whole_list(parent, filter) };
        let last_line = self.host.console.lines_put + limits.fields;
        let (mut member, mut shown) = (self.session.vm.tree.child(parent, filter)?, 0);
        while let Some(field) = member.filter(|_| self.host.console.lines_put < last_line) {
            interrupt::check()?;
            shown += 1;
            self.show_member(
                &format!("[{shown}] "),
                field,
                None,
                Some(Limits { fields: limits.fields / 3, ..limits }),
            )?;
            let next = || self.session.vm.tree.neighbour(field, Position::NextSibling, filter);
            member = interrupt::reading_at_most(READ_FOR_A_MEMBER, next)?.flatten();
        }
        let tree = &self.session.vm.tree;
        let (known, console) = (tree.known_matches(parent, filter), &mut self.host.console);
        match tree.remainder(parent, None).unparsed {
            true => console.line("… the rest is not yet parsed"),
            false if known > shown => console.line(format_args!("… {known} members in all")),
            false if known == 0 => console.line("LIST{}"),
            false => {}
        }
        Ok(())
    }

    pub(crate) fn show_tree(
        &mut self,
        top: NodeId,
        layout: Layout,
        title: Option<&str>,
        limits: Option<Limits>,
    ) -> Done {
        let namespaces = self.session.namespaces();
        let view = View { title, ..self.view(layout, Prefixes(&namespaces)) };
        let (tree, console) = (&mut self.session.vm.tree, &mut self.host.console);
        let Some(limits) = limits else {
            return Ok(formats::stream(console, CodePage::UTF8, |out| view.whole(tree, top, out))?);
        };
        let mut text = Vec::new();
        let outcome = view.bounded(tree, top, limits, &mut text);
        console.put(&text);
        Ok(outcome?)
    }

    pub(crate) fn view<'a>(&self, layout: Layout, prefixes: Prefixes<'a>) -> View<'a> {
        View { layout, prefixes, title: None, escapes: true, colour: self.host.console.colour }
    }

    pub(crate) fn limits(&self) -> Option<Limits> {
        self.lines.map(|lines| Limits {
            depth: 4 + lines / 10,
            children: (lines / 5).max(1).saturating_mul(2),
            fields: lines,
            value_bytes: VALUE_BYTES_IN_A_TREE.max(lines),
        })
    }

    pub(crate) fn explain(&mut self, parent: NodeId, filter: &Filter) -> String {
        Prefixes(&self.session.namespaces()).explain_missing(&mut self.session.vm.tree, parent, filter)
    }

    /// The one field that a command's argument names. A list that was built stands for itself.
    pub(crate) fn field(&mut self, path: &str) -> Done<NodeId> {
        let evaluated = self.locate(path)?;
        self.field_of(&evaluated, path)
    }

    pub(crate) fn field_of(&mut self, evaluated: &Evaluated, path: &str) -> Done<NodeId> {
        match *evaluated {
            Evaluated::Field(field) | Evaluated::Row(field) => Ok(field),
            Evaluated::List { parent, filter: Filter::ANY } => Ok(parent),
            Evaluated::List { .. } => usage("this is a list; name one member, as with [1], or their parent"),
            Evaluated::Missing { parent, filter, .. } => Err(Problem::Usage(self.explain(parent, &filter))),
            Evaluated::Value(_) if path.is_empty() => usage("the field that here referred to has gone; :cd moves it"),
            Evaluated::Value(_) => usage(format!("{path} is not a field")),
        }
    }
}

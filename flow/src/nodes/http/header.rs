//! HTTPHeader: it adds to, changes or deletes each of a message's four HTTP headers.

use esql_runtime::domain::DomainId;
use esql_runtime::message::{Assembly, Properties};
use esql_runtime::tree::Tree;
use esql_runtime::{Result, Value, headers};

use crate::engine::{Context, Exit, Node, Setup};
use crate::http::fields::header_field;
use crate::location::Location;
use crate::nodes::header_action::Action;

/// Each header, the property that says what is done to it, and the table of its fields.
const HEADERS: [(DomainId, &str, Option<&str>); 4] = [
    (DomainId::HTTP_INPUT_HEADER, "httpInputHeader", None),
    (DomainId::HTTP_RESPONSE_HEADER, "httpResponseHeader", None),
    (DomainId::HTTP_REQUEST_HEADER, "httpRequestHeader", Some("nameValue4RequestHeader")),
    (DomainId::HTTP_REPLY_HEADER, "httpReplyHeader", Some("nameValue4ReplyHeader")),
];

struct HttpHeader(Vec<Edit>);

struct Edit {
    header: DomainId,
    action: Action,
    fields: Vec<(String, Content)>,
}

enum Content {
    Text(String),
    Field(Location),
    Deleted,
}

pub fn build(setup: &mut Setup) -> Option<Box<dyn Node>> {
    let actions = [
        ("CarryForward", Action::CarryForward),
        ("Add", Action::Add),
        ("Modify", Action::Modify),
        ("DeleteHeader", Action::Delete),
    ];
    let mut edits = Vec::new();
    for (header, property, table) in HEADERS {
        let mut fields = Vec::new();
        for row in table.map_or_default(|table| setup.table(table)) {
            let (name, value) = (row.cell("name"), row.cell("value"));
            let content = match row.cell("type").to_ascii_lowercase().as_str() {
                "" | "value" => Content::Text(value.into()),
                "delete" => Content::Deleted,
                "xpath" => match Location::parse(value, &|prefix| setup.namespace(prefix)) {
                    Ok(location) => Content::Field(location),
                    Err(reason) => setup.refuse(format!("{name} = {value} is not supported: {reason}"))?,
                },
                other => setup.refuse(format!("the type {other} of the header {name} is not supported"))?,
            };
            fields.push((name.to_owned(), content));
        }
        let default = if fields.is_empty() { Action::CarryForward } else { Action::Add };
        edits.push(Edit { header, action: setup.choice(property, default, &actions), fields });
    }
    Some(Box::new(HttpHeader(edits)))
}

impl Node for HttpHeader {
    fn evaluate(&self, context: &mut Context, input: Assembly) -> Result<()> {
        let output = context.copy_root(input)?;
        self.0.iter().try_for_each(|edit| edit.apply(&mut context.vm.tree, input, output))?;
        context.propagate(Exit::OUT, output)
    }
}

impl Edit {
    fn apply(&self, tree: &mut Tree, input: Assembly, output: Assembly) -> Result<()> {
        let header = match (self.action, tree.child_named(output.root, self.header.name())?) {
            (Action::Add | Action::Modify, Some(header)) => header,
            (Action::Add, None) => headers::add(tree, output.root, self.header, &Properties::default())?,
            (Action::Delete, Some(header)) => {
                tree.delete(header);
                return Ok(());
            }
            _ => return Ok(()),
        };
        for (name, content) in &self.fields {
            let value = match content {
                Content::Text(text) => text.as_str().into(),
                Content::Field(location) => location.value(tree, input)?,
                Content::Deleted => Value::Null,
            };
            while let Some(old) = header_field(tree, header, name)? {
                tree.delete(old);
            }
            if !value.is_null() {
                tree.append_value(header, name, value);
            }
        }
        Ok(())
    }
}

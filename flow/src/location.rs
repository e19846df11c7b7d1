//! A node property that names one field: `OutputRoot.XMLNSC.a.b[2]`, or the same in XPath, `$OutputRoot/XMLNSC/a/b[2]`.

use esql_runtime::message::Assembly;
use esql_runtime::tree::{Filter, NodeId, Tree};
use esql_runtime::{Exception, Result, Value, field_type};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Location {
    pub top: Top,
    steps: Vec<Step>,
}

/// Where a path starts. `Input`, `Output` or `Result` before the name is dropped: the node chooses the assembly.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Top {
    #[default]
    Root,
    Body,
    LocalEnvironment,
    Environment,
    ExceptionList,
}

#[derive(Clone, Debug, PartialEq)]
struct Step {
    /// `None` stands for any.
    namespace: Option<String>,
    name: Option<String>,
    /// From 1.
    index: u64,
}

impl Top {
    pub fn from_name(name: &str) -> Option<Self> {
        match without_direction(name).as_str() {
            "root" => Some(Self::Root),
            "body" => Some(Self::Body),
            "localenvironment" | "destinationlist" => Some(Self::LocalEnvironment),
            "environment" => Some(Self::Environment),
            "exceptionlist" => Some(Self::ExceptionList),
            _ => None,
        }
    }

    pub fn find(self, tree: &mut Tree, message: Assembly) -> Result<Option<NodeId>> {
        Ok(Some(match self {
            Self::Root => message.root,
            Self::Body => return tree.body_of(message.root),
            Self::LocalEnvironment => message.local_environment,
            Self::Environment => message.environment,
            Self::ExceptionList => message.exception_list,
        }))
    }
}

impl Location {
    /// `namespaces` gives the URI of a prefix.
    pub fn parse<'n>(text: &str, namespaces: &dyn Fn(&str) -> Option<&'n str>) -> Result<Self, String> {
        let text = text.trim();
        let parts = match text.strip_prefix('$') {
            Some(path) => split(path.trim_end_matches('/'), '/'),
            None if text.starts_with('/') => [vec!["Body"], split(&text[1..], '/')].concat(),
            None => split(text, '.'),
        };
        let (top, names) = match Top::from_name(parts[0]) {
            Some(top) => (top, parts[1..].to_vec()),
            None if without_direction(parts[0]) == "properties" => (Top::Root, [&["Properties"], &parts[1..]].concat()),
            None => return Err(format!("'{}' is not the name of a tree, such as Root or LocalEnvironment", parts[0])),
        };
        Ok(Self { top, steps: names.iter().map(|name| Step::parse(name, namespaces)).collect::<Result<_, _>>()? })
    }

    /// Whether it names the whole of `top`.
    pub fn is_whole(&self, top: Top) -> bool {
        self.top == top && self.steps.is_empty()
    }

    pub fn find(&self, tree: &mut Tree, message: Assembly) -> Result<Option<NodeId>> {
        let mut at = self.top.find(tree, message)?;
        for step in &self.steps {
            let Some(parent) = at else { break };
            let filter = step.filter(tree);
            at = tree.nth_child(parent, &filter, step.index)?;
        }
        Ok(at)
    }

    /// NULL if there is no such field.
    pub fn value(&self, tree: &mut Tree, message: Assembly) -> Result<Value> {
        self.find(tree, message)?.map_or(Ok(Value::Null), |field| tree.value(field))
    }

    /// The field, which is made if it is missing. The tree that `top` names must be the node's own copy.
    pub fn create(&self, tree: &mut Tree, message: Assembly) -> Result<NodeId> {
        let missing = |what: &str| Exception::recoverable(2436, format!("cannot create the field: {what}"));
        let mut at = self.top.find(tree, message)?.ok_or_else(|| missing("the message has no body"))?;
        for step in &self.steps {
            let filter = step.filter(tree);
            at = match tree.nth_child(at, &filter, step.index)? {
                Some(child) => child,
                None if tree.count_children(at, &filter)? + 1 == step.index => {
                    tree.append(at, filter.name(), field_type::NAME)
                }
                None => return Err(missing("the siblings before it do not exist")),
            };
        }
        Ok(at)
    }
}

impl Step {
    fn parse<'n>(text: &str, namespaces: &dyn Fn(&str) -> Option<&'n str>) -> Result<Self, String> {
        let refused = || format!("'{text}' is not a name, with or without a numeric subscript");
        let (name, index) = match text.strip_suffix(']').and_then(|rest| rest.rsplit_once('[')) {
            Some((name, index)) => (name, index.trim().parse().ok().filter(|index| *index > 0).ok_or_else(refused)?),
            None => (text, 1),
        };
        let (namespace, name) = match split(name, ':')[..] {
            ["*"] => (None, "*"),
            [name] => (Some(""), name),
            ["*", name] => (None, name),
            [prefix, name] => (Some(namespaces(prefix).ok_or(format!("the prefix {prefix} is not declared"))?), name),
            _ => return Err(refused()),
        };
        let is_plain = |c: char| c.is_alphanumeric() || "_-.".contains(c);
        let name = match name.strip_circumfix('"', '"') {
            Some(quoted) => Some(quoted.replace("\"\"", "\"")),
            None if name == "*" => None,
            None if !name.is_empty() && !name.starts_with('.') && name.chars().all(is_plain) => Some(name.into()),
            None => return Err(refused()),
        };
        Ok(Self { namespace: namespace.map(String::from), name, index })
    }

    fn filter(&self, tree: &mut Tree) -> Filter {
        let [namespace, name] = [&self.namespace, &self.name].map(|part| part.as_ref().map(|it| tree.names.intern(it)));
        Filter::new(namespace, name)
    }
}

fn without_direction(name: &str) -> String {
    let name = name.trim().to_ascii_lowercase();
    ["input", "output", "result"].iter().find_map(|start| name.strip_prefix(start)).unwrap_or(&name).to_owned()
}

/// Splits outside double quotes.
fn split(text: &str, separator: char) -> Vec<&str> {
    let mut is_quoted = false;
    let is_cut = |c| {
        is_quoted ^= c == '"';
        c == separator && !is_quoted
    };
    text.split(is_cut).map(str::trim).collect()
}

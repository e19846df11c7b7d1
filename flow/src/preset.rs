//! Values that a message is given before a module sees it: headers, Properties and the environments.

use std::str::FromStr;

use esql_runtime::domain::{DomainId, from_hex};
use esql_runtime::message::{Assembly, Properties};
use esql_runtime::tree::Tree;
use esql_runtime::{Exception, Result, Type, Value, headers};

/// `InputRoot.MQMD.ReplyToQ=REPLIES`. A field that IBM defines keeps its type, and any other is CHARACTER.
#[derive(Clone, Debug)]
pub struct Preset {
    top: Top,
    path: Vec<String>,
    text: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Top {
    Header(DomainId),
    LocalEnvironment,
    Environment,
    ExceptionList,
}

impl FromStr for Preset {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (path, text) = text.split_once('=').ok_or("write PATH=VALUE, such as InputRoot.MQMD.ReplyToQ=REPLIES")?;
        let names = names(path.trim())?;
        let (top, depth) = match (names[0].to_ascii_lowercase().as_str(), names.get(1)) {
            ("inputroot" | "root", Some(name)) => {
                let header = DomainId::from_name(name).ok().filter(|domain| domain.is_header());
                (
                    Top::Header(
                        header.ok_or(format!("{name} is not a header, such as MQMD, MQRFH2 or HTTPInputHeader"))?,
                    ),
                    2,
                )
            }
            ("inputproperties" | "properties", _) => (Top::Header(DomainId::PROPERTIES), 1),
            ("inputlocalenvironment" | "localenvironment", _) => (Top::LocalEnvironment, 1),
            ("inputexceptionlist" | "exceptionlist", _) => (Top::ExceptionList, 1),
            ("environment", _) => (Top::Environment, 1),
            _ => return Err(
                "a path starts with InputRoot and a header, InputLocalEnvironment, InputExceptionList or Environment"
                    .into(),
            ),
        };
        if names.len() == depth {
            return Err(format!("name a field under {path}"));
        }
        Ok(Self { top, path: names[depth..].to_vec(), text: text.to_owned() })
    }
}

impl Preset {
    /// Gives `assembly` all of `presets`. A header is added, with its defaults, when it is first named.
    pub fn apply_all(presets: &[Self], tree: &mut Tree, assembly: Assembly, properties: &Properties) -> Result<()> {
        // An MQRFH2 follows an MQMD.
        if presets.iter().any(|preset| matches!(preset.top, Top::Header(DomainId::MQRFH2 | DomainId::MQRFH2C))) {
            headers::add(tree, assembly.root, DomainId::MQMD, properties)?;
        }
        presets.iter().try_for_each(|preset| preset.apply(tree, assembly, properties))
    }

    fn apply(&self, tree: &mut Tree, assembly: Assembly, properties: &Properties) -> Result<()> {
        let top = match self.top {
            Top::Header(domain) => match tree.child_named(assembly.root, domain.name())? {
                Some(header) => header,
                None => headers::add(tree, assembly.root, domain, properties)?,
            },
            Top::LocalEnvironment => assembly.local_environment,
            Top::Environment => assembly.environment,
            Top::ExceptionList => assembly.exception_list,
        };
        let is_closed = matches!(self.top, Top::Header(DomainId::MQMD | DomainId::PROPERTIES));
        let mut field = top;
        for name in &self.path {
            field = match tree.child_named(field, name)? {
                Some(child) => child,
                None if is_closed => return Err(self.refused(format!("{} has no such field", tree.local_name(top)))),
                None => tree.append_folder(field, name),
            };
        }
        let mut value = self.typed(tree.own_value(field).data_type().unwrap_or(Type::Character))?;
        if let [name] = &self.path[..] {
            value = headers::padded(tree.domain(top), name, value)?;
        }
        tree.assign(field, value);
        Ok(())
    }

    fn typed(&self, data_type: Type) -> Result<Value> {
        if let Some(bytes) = from_hex(&self.text).filter(|_| data_type == Type::Blob) {
            return Ok(bytes.into());
        }
        esql_stdlib::cast(&mut Default::default(), &self.text.as_str().into(), data_type)
            .map_err(|_| self.refused(format!("'{}' is not of type {data_type}", self.text)))
    }

    fn refused(&self, reason: String) -> Box<Exception> {
        Exception::recoverable(2328, format!("{}: {reason}", self.path.join(".")))
    }
}

/// A name that holds a dot is written in double quotes.
fn names(path: &str) -> Result<Vec<String>, String> {
    let (mut names, mut name, mut is_quoted) = (Vec::new(), String::new(), false);
    for character in path.chars() {
        match character {
            '"' => is_quoted = !is_quoted,
            '.' if !is_quoted => names.push(std::mem::take(&mut name)),
            '[' | '(' | '{' | ':' | '*' if !is_quoted => {
                return Err(format!("a path here has only names, and no '{character}'"));
            }
            _ => name.push(character),
        }
    }
    names.push(name);
    if is_quoted || names.iter().any(String::is_empty) {
        Err(format!("'{path}' is not a path of names"))
    } else {
        Ok(names)
    }
}

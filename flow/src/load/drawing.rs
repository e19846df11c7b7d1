//! What one flow file says, before its subflows are put in.

use std::collections::BTreeMap;

use super::{msgflow, short_form};
use crate::engine::{NodeModel, Wire};
use crate::project::ProjectFile;

#[derive(Default)]
pub struct Drawing {
    /// Its user-defined and promoted properties. `None` if one has no default.
    pub properties: BTreeMap<String, Option<String>>,
    pub nodes: Vec<DrawnNode>,
    pub wires: Vec<Wire>,
}

#[derive(Default)]
pub struct DrawnNode {
    pub model: NodeModel,
    /// The path, in a project, of the subflow that it stands for.
    pub subflow: Option<String>,
    /// Each of its properties that is promoted, with the drawing's name for it.
    pub promoted: Vec<(String, String)>,
}

/// What the name of a file says of the flow in it.
pub struct FlowFile {
    /// With its broker schema, which is its folder.
    pub name: String,
    pub is_subflow: bool,
    form: Form,
}

#[derive(Clone, Copy)]
enum Form {
    Toolkit,
    Short,
    Compiled,
}

impl FlowFile {
    /// `None` if the file at `path` is no flow.
    pub fn of(path: &str) -> Option<Self> {
        let ends = [
            (".msgflow", false, Form::Toolkit),
            (".subflow", true, Form::Toolkit),
            (".flow.toml", false, Form::Short),
            (".subflow.toml", true, Form::Short),
            (".cmf", false, Form::Compiled),
        ];
        ends.into_iter().find_map(|(end, is_subflow, form)| {
            let (name, found) = path.split_at_checked(path.len().checked_sub(end.len())?)?;
            found.eq_ignore_ascii_case(end).then(|| Self { name: name.replace('/', "."), is_subflow, form })
        })
    }
}

impl Drawing {
    pub fn read(file: &ProjectFile) -> Result<Self, String> {
        let bytes = file.bytes().map_err(|error| error.to_string())?;
        let text = encoding_rs::UTF_8.decode(&bytes).0;
        let drawing = match FlowFile::of(&file.path).map(|it| it.form) {
            _ if text.trim().is_empty() => Err("the file is empty".into()),
            Some(Form::Toolkit) => msgflow::read(&text),
            Some(Form::Short) => short_form::read(&text),
            Some(Form::Compiled) => Err("a compiled flow is not supported; build the .bar without compiling".into()),
            None => Err("it is not a flow".into()),
        };
        drawing.map_err(|reason| format!("{}: {reason}", file.name))
    }

    pub fn has_node(&self, test: impl Fn(&str) -> bool) -> bool {
        self.nodes.iter().any(|node| test(&node.model.type_name))
    }
}

//! Overrides, `Flow#Node.property` or `Flow#property`: those of a `.bar`, and then those of `esql.toml`.

use std::collections::{BTreeMap, HashMap};

use super::msgflow;
use crate::project::Project;
use crate::settings::Settings;

const DESCRIPTOR: &str = "META-INF/broker.xml";

#[derive(Default)]
pub struct Overrides {
    /// By flow or subflow, and then by what follows the `#`.
    by_flow: HashMap<String, BTreeMap<String, String>>,
    /// Descriptors that cannot be read.
    pub faults: Vec<String>,
}

impl Overrides {
    /// `projects` are an application and its libraries.
    pub fn new(projects: &[&Project], settings: &Settings) -> Self {
        let mut overrides = Self::default();
        for file in projects.iter().rev().filter_map(|project| project.file(DESCRIPTOR)) {
            let bytes = file.bytes().map_err(|error| error.to_string());
            if let Err(reason) = bytes.and_then(|bytes| overrides.read(&encoding_rs::UTF_8.decode(&bytes).0)) {
                overrides.faults.push(format!("the overrides in {} cannot be read: {reason}", file.name));
            }
        }
        settings.overrides.iter().for_each(|(uri, value)| overrides.add(uri, &value.0));
        overrides
    }

    fn read(&mut self, text: &str) -> Result<(), String> {
        for element in msgflow::parse(text)?.descendants().filter(|it| it.has_tag_name("ConfigurableProperty")) {
            if let (Some(uri), Some(value)) = (element.attribute("uri"), element.attribute("override")) {
                self.add(uri, value);
            }
        }
        Ok(())
    }

    fn add(&mut self, uri: &str, value: &str) {
        if let Some((flow, target)) = uri.split_once('#') {
            self.by_flow.entry(flow.into()).or_default().insert(target.into(), value.into());
        }
    }

    /// The overrides of `flow` whose target starts with `prefix`: the rest of the target, and the value.
    pub fn under<'a>(&'a self, flow: &str, prefix: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
        let after = self.by_flow.get(flow).into_iter().flat_map(move |all| all.range(prefix.to_owned()..));
        after.map_while(move |(target, value)| Some((target.strip_prefix(prefix)?, value.as_str())))
    }
}

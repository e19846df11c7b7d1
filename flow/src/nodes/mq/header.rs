//! MQHeader: adds, changes or deletes the MQMD.

use esql_runtime::domain::{DomainId, from_hex};
use esql_runtime::message::{Assembly, Properties};
use esql_runtime::tree::Position;
use esql_runtime::{Result, Value, headers};

use crate::engine::{Context, Exit, Node, Setup};
use crate::nodes::header_action::Action;
use crate::paths;

const NUMBERS: [&str; 7] = ["CodedCharSetId", "Version", "MsgType", "Expiry", "Feedback", "Priority", "Persistence"];
const IDS: [&str; 2] = ["MsgId", "CorrelId"];
const TEXTS: [&str; 3] = ["Format", "ReplyToQ", "ReplyToQMgr"];

struct MqHeader {
    action: Action,
    fields: Vec<(&'static str, Value)>,
}

pub fn build(setup: &mut Setup) -> Option<Box<dyn Node>> {
    setup.only("mqdlhAAAOptions", &["Carry forward header"]);
    let mut fields = Vec::new();
    for name in [&NUMBERS[..], &IDS, &TEXTS].concat() {
        let Some(text) = setup.text(&format!("mqmd{name}")).filter(|text| *text != "Inherit") else { continue };
        let value = value_of(name, text).and_then(|value| headers::padded(DomainId::MQMD, name, value).ok());
        fields.extend(value.or_else(|| setup.refuse(format!("mqmd{name} cannot be '{text}'"))).map(|it| (name, it)));
    }
    Some(Box::new(MqHeader { action: setup.choice("mqmdAAAOptions", Action::CarryForward, &Action::NAMES), fields }))
}

/// The toolkit writes one of MQ's constants, or a name of its own that ends with the number: `MQPRI_PRIORITY_8`.
fn value_of(field: &str, text: &str) -> Option<Value> {
    match text.starts_with("MQ").then(|| esql_stdlib::constant(text)).flatten() {
        None if NUMBERS.contains(&field) => text.rsplit('_').next()?.parse().ok().map(Value::Integer),
        None if IDS.contains(&field) => from_hex(text).map(Value::from),
        None => Some(text.into()),
        constant => constant,
    }
}

impl Node for MqHeader {
    fn evaluate(&self, context: &mut Context, message: Assembly) -> Result<()> {
        let message = context.copy_root(message)?;
        let tree = &mut context.vm.tree;
        let mqmd = match (self.action, tree.child_named(message.root, "MQMD")?) {
            (Action::Add | Action::Modify, Some(mqmd)) => Some(mqmd),
            (Action::Add, None) => {
                let ccsid = paths::integer(tree, message.root, &["Properties", "CodedCharSetId"])?.unwrap_or(0);
                let properties = Properties { ccsid, ..Properties::default() };
                let mqmd = headers::add(tree, message.root, DomainId::MQMD, &properties)?;
                // It is the first header, and the put gives it its time.
                if let Some(properties) = tree.child_named(message.root, "Properties")? {
                    tree.attach(mqmd, properties, Position::NextSibling)?;
                }
                Some(mqmd)
            }
            (Action::Delete, Some(mqmd)) => {
                tree.delete(mqmd);
                None
            }
            _ => None,
        };
        if let Some(mqmd) = mqmd {
            self.fields.iter().try_for_each(|(name, value)| paths::set(tree, mqmd, &[*name], value.clone()))?;
        }
        context.propagate(Exit::OUT, message)
    }
}

//! Validate: checks a message's domain, set and type, and its body against its schema.

use esql_runtime::domain::{DomainId, Options};
use esql_runtime::message::Assembly;
use esql_runtime::{Exception, Result, Text};

use crate::engine::{Context, Exit, Node, Setup, Validation};
use crate::paths;

/// IBM's numbers for a domain, a set and a type that differ from the node's.
const WRONG: [i64; 3] = [2651, 2652, 2653];

struct Validate {
    /// The domain, set and type, if they are checked.
    wanted: [Option<Text>; 3],
    options: Options,
    matched: Exit,
}

pub fn build(setup: &mut Setup) -> Option<Box<dyn Node>> {
    // The TOML form of a flow takes `domain` for the second.
    let domain = if setup.text("domain").is_some() { "domain" } else { "messageDomainProperty" };
    let wanted = [(domain, "checkDomain"), ("set", "checkSet"), ("type", "checkType")].map(|(property, switch)| {
        let value = setup.text(property).unwrap_or_default();
        setup.flag(switch, false).then(|| Text::from(value))
    });
    let options = setup.validation_or(Validation::Off);
    if let Some(domain) = options.validates().then(|| setup.domain(domain)).flatten() {
        setup.require_schemas(
            domain,
            &Options { message_set: wanted[1].clone().unwrap_or_default(), ..options.clone() },
        );
    }
    Some(Box::new(Validate { wanted, options, matched: setup.exit("match") }))
}

impl Node for Validate {
    fn evaluate(&self, context: &mut Context, message: Assembly) -> Result<()> {
        let tree = &mut context.vm.tree;
        let body = tree.body_of(message.root)?;
        let domain = body.map_or(DomainId::NONE, |body| tree.domain(body));
        let mut property = |name| paths::text(tree, message.root, &["Properties", name]).map(Option::unwrap_or_default);
        let found =
            [("domain", domain.name().into()), ("set", property("MessageSet")?), ("type", property("MessageType")?)];
        for (((what, found), wanted), number) in found.into_iter().zip(&self.wanted).zip(WRONG) {
            if let Some(wanted) = wanted.as_ref().filter(|wanted| **wanted != found) {
                let text = format!("the message's {what} is '{found}', and not '{wanted}'");
                return Err(Exception::recoverable(number, text).with_inserts([found.into(), wanted.clone().into()]));
            }
        }
        if self.options.validates() {
            let body = body.ok_or_else(|| Exception::parser(5026, "the message has no body to validate"))?;
            tree.validate(body, &self.options)?;
        }
        context.propagate(self.matched, message)
    }
}

//! Route: sends a message to the terminal of each XPath filter that is true of it.

use esql_runtime::Result;
use esql_runtime::message::Assembly;

use crate::engine::{Context, Exit, Node, Setup};
use crate::xpath::XPath;

struct Route {
    filters: Vec<(XPath, Exit)>,
    default: Exit,
    stops_at_first: bool,
}

pub fn route(setup: &mut Setup) -> Option<Box<dyn Node>> {
    // A terminal may be wired and yet be in no row.
    setup.wired_exits().for_each(|name| _ = setup.exit(name));
    let mut filters = Vec::new();
    for row in setup.table("filterTable") {
        let (pattern, terminal) = (row.cell("filterPattern"), row.cell("routingOutputTerminal"));
        let terminal = if terminal.is_empty() { "match" } else { terminal };
        match XPath::parse(pattern, &|prefix| setup.namespace(prefix)) {
            Ok(filter) => filters.push((filter, exit(setup, terminal))),
            Err(reason) => setup.lack(format!("the filter pattern {pattern} is not supported: {reason}")),
        }
    }
    let stops_at_first = setup.choice("distributionMode", false, &[("all", false), ("first", true)]);
    Some(Box::new(Route { filters, default: exit(setup, "default"), stops_at_first }))
}

/// The table spells the two fixed terminals with a capital, and wires do not.
fn exit(setup: &mut Setup, name: &str) -> Exit {
    let is_fixed = ["match", "default"].iter().any(|fixed| fixed.eq_ignore_ascii_case(name));
    let fixed = || setup.wired_exits().find(|wired| is_fixed && wired.eq_ignore_ascii_case(name));
    let wired = setup.wired_exits().find(|wired| *wired == name).or_else(fixed);
    setup.exit(wired.unwrap_or(name))
}

impl Node for Route {
    fn evaluate(&self, context: &mut Context, message: Assembly) -> Result<()> {
        let mut has_matched = false;
        for (filter, exit) in &self.filters {
            if filter.is_true(&mut context.vm.tree, message)? {
                context.propagate(*exit, message)?;
                has_matched = true;
                if self.stops_at_first {
                    break;
                }
            }
        }
        if has_matched { Ok(()) } else { context.propagate(self.default, message) }
    }
}

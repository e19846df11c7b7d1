//! A flow as SVG, laid out as its author drew it. Each use of a subflow has a panel of its own below.
//!
//! `data-node` and `data-wire` give places in the model, by which the page fills in the empty `figures` texts. Looks
//! are given as attributes, which the page's policy allows and its style sheet outranks.

use std::collections::BTreeMap;
use std::fmt::Write;

use esql_flow::engine::{End, FlowModel, NodeModel, Role};
use esql_flow::markup::escaped;
use esql_flow::nodes;

/// The toolkit leaves no room for figures, so its layout is spread out.
const SPREAD: f64 = 1.35;
/// Half the width and half the height of a node's box.
const HALF: (f64, f64) = (26.0, 18.0);
/// Around the centres of a panel's outermost nodes.
const MARGIN: (f64, f64) = (95.0, 66.0);
const LONGEST_LABEL: usize = 24;
const INK: &str = "#1f2933";
const FAINT: &str = "#66737f";
const ALARM: &str = "#c9372c";
const ERROR_TERMINALS: [&str; 5] = ["failure", "catch", "error", "fault", "timeout"];

type Point = (f64, f64);

/// The nodes that have one parent, and their wires.
#[derive(Default)]
struct Panel {
    nodes: Vec<usize>,
    wires: Vec<usize>,
}

struct Artist<'a> {
    model: &'a FlowModel,
    centres: Vec<Point>,
    /// For each node, the exits and the entries that have wires.
    terminals: Vec<[Vec<&'a str>; 2]>,
    svg: String,
}

pub fn svg(model: &FlowModel) -> String {
    let count = model.nodes.len();
    let mut artist = Artist {
        model,
        centres: vec![(0.0, 0.0); count],
        terminals: vec![Default::default(); count],
        svg: String::new(),
    };
    let (mut width, mut height) = (0.0_f64, 0.0);
    for (parent, panel) in panels(model) {
        let corner = artist.panel(parent, &panel, height);
        (width, height) = (width.max(corner.0), corner.1);
    }
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0}" height="{height:.0}" viewBox="0 0 {width:.0} {height:.0}" font-family="system-ui, sans-serif" font-size="12" text-anchor="middle" fill="{INK}">
<title>{}</title>
<rect class="paper" width="100%" height="100%" fill="#fff"/>
{}</svg>
"##,
        escaped(&model.key(), false),
        artist.svg
    )
}

fn panels(model: &FlowModel) -> BTreeMap<Option<usize>, Panel> {
    let mut panels = BTreeMap::<_, Panel>::new();
    for (place, node) in model.nodes.iter().enumerate() {
        panels.entry(node.parent).or_default().nodes.push(place);
    }
    for (place, wire) in model.wires.iter().enumerate() {
        panels.entry(model.nodes[wire.from.node].parent).or_default().wires.push(place);
    }
    panels
}

impl Artist<'_> {
    /// Gives its bottom right corner.
    fn panel(&mut self, parent: Option<usize>, panel: &Panel, mut top: f64) -> Point {
        let model = self.model;
        if let Some(parent) = parent {
            let (label, y) = (escaped(&model.nodes[parent].label, false), top + 20.0);
            _ = writeln!(
                self.svg,
                r##"<g data-inside="{parent}"><line class="rule" x2="100%" y1="{top}" y2="{top}" stroke="#d9dfe5"/><text class="faint" x="12" y="{y}" text-anchor="start" fill="{FAINT}">Subflow {label}</text></g>"##
            );
            top += 10.0;
        }
        let locations = || panel.nodes.iter().map(|&node| model.nodes[node].location);
        let least = locations().reduce(|a, b| (a.0.min(b.0), a.1.min(b.1))).unwrap_or_default();
        let spread = |at: i32, least: i32| ((f64::from(at) - f64::from(least)) * SPREAD).round();
        let mut corner = (0.0_f64, top);
        for (&node, (x, y)) in panel.nodes.iter().zip(locations()) {
            let centre = (MARGIN.0 + spread(x, least.0), top + MARGIN.1 - HALF.1 + spread(y, least.1));
            corner = (corner.0.max(centre.0 + MARGIN.0), corner.1.max(centre.1 + MARGIN.1));
            self.centres[node] = centre;
        }
        self.order_terminals(panel);
        // The texts of wires that join the same two nodes stand one after another.
        let ends = |wire: &usize| (model.wires[*wire].from.node, model.wires[*wire].to.node);
        let mut wires = panel.wires.clone();
        wires.sort_by_key(ends);
        for parallel in wires.chunk_by(|a, b| ends(a) == ends(b)) {
            (1..).zip(parallel).for_each(|(n, &wire)| self.wire(wire, f64::from(n) / (parallel.len() + 1) as f64));
        }
        panel.nodes.iter().for_each(|&node| self.node(node));
        corner
    }

    /// From top to bottom by where their wires lead, so that those do not cross.
    fn order_terminals(&mut self, panel: &Panel) {
        let wires = panel.wires.iter().map(|&wire| &self.model.wires[wire]);
        let mut ends: Vec<_> = wires.flat_map(|wire| [(0, &wire.from, &wire.to), (1, &wire.to, &wire.from)]).collect();
        ends.sort_by(|a, b| self.centres[a.2.node].1.total_cmp(&self.centres[b.2.node].1));
        for (side, end, _) in ends {
            let known = &mut self.terminals[end.node][side];
            if !known.contains(&end.terminal.as_str()) {
                known.push(&end.terminal);
            }
        }
    }

    /// `side` is 0 for an exit, and 1 for an entry.
    fn terminal(&self, end: &End, side: usize) -> Point {
        let (all, (x, y)) = (&self.terminals[end.node][side], self.centres[end.node]);
        let place = all.iter().position(|name| *name == end.terminal).unwrap_or_default();
        let share = (place + 1) as f64 / (all.len() + 1) as f64;
        (x + [HALF.0, -HALF.0][side], (y + HALF.1 * (2.0 * share - 1.0)).round())
    }

    /// Its texts stand at `share` of its way.
    fn wire(&mut self, place: usize, share: f64) {
        let wire = &self.model.wires[place];
        let ((x1, y1), (x2, y2)) = (self.terminal(&wire.from, 0), self.terminal(&wire.to, 1));
        // One that runs back swings out over its nodes.
        let (reach, lift) =
            if x2 > x1 { (((x2 - x1) / 2.0).max(30.0), 0.0) } else { (90.0, (60.0 - (y2 - y1).abs()).max(0.0)) };
        let x = along([x1, x1 + reach, x2 - reach, x2], share);
        let y = along([y1, y1 - lift, y2 - lift, y2], share);
        let is_error = ERROR_TERMINALS.iter().any(|name| name.eq_ignore_ascii_case(&wire.from.terminal));
        let (class, colour, dashes) = if is_error { ("wire error", ALARM, "5 3") } else { ("wire", FAINT, "none") };
        let name = escaped(&self.exit_name(&wire.from), false);
        _ = writeln!(
            self.svg,
            r#"<g class="{class}" data-wire="{place}" font-size="10" fill="{colour}"><path class="line" d="M{x1} {y1}C{} {} {} {} {} {y2}" fill="none" stroke="{colour}" stroke-width="1.4" stroke-dasharray="{dashes}"/><path d="M{x2} {y2}l-8 -4v8z"/><text x="{x}" y="{}">{name}</text><text class="figures" x="{x}" y="{}"></text></g>"#,
            x1 + reach,
            y1 - lift,
            x2 - reach,
            y2 - lift,
            x2 - 6.0,
            y - 5.0,
            y + 13.0
        );
    }

    /// Empty for the usual one.
    fn exit_name(&self, end: &End) -> String {
        let model = self.model;
        if model.nodes[end.node].type_name != NodeModel::SUBFLOW {
            return if end.terminal == "out" { String::new() } else { end.terminal.clone() };
        }
        let is_it = |node: &NodeModel| node.parent == Some(end.node) && node.id == end.terminal;
        let inner = model.nodes[end.node..].iter().position(is_it).filter(|_| self.terminals[end.node][0].len() > 1);
        inner.map_or_else(String::new, |inner| self.own_label(end.node + inner).to_owned())
    }

    fn own_label(&self, node: usize) -> &str {
        let NodeModel { label, parent, .. } = &self.model.nodes[node];
        parent.and_then(|parent| label.get(self.model.nodes[parent].label.len() + 1..)).unwrap_or(label)
    }

    fn node(&mut self, place: usize) {
        let (node, (x, y), label) = (&self.model.nodes[place], self.centres[place], self.own_label(place));
        let (known, title) = (nodes::find(&node.type_name), nodes::title(&node.type_name));
        let colour = match self.model.role(place) {
            _ if known.is_none() => ALARM,
            Role::Input => "#1f7a4d",
            Role::Output => "#1d63b8",
            Role::Request => "#7a4fb5",
            Role::Inner if matches!(title, "Compute" | "Filter" | "Database") => "#b25e09",
            Role::Inner => "#52606d",
        };
        let short = match label.char_indices().nth(LONGEST_LABEL) {
            Some((end, _)) => format!("{}…", &label[..end]),
            None => label.to_owned(),
        };
        let tip = format!("{label} ({title}{})", if known.is_none() { ", which is not supported" } else { "" });
        let [tip, badge, short] = [tip, badge(title), short].map(|text| escaped(&text, false));
        let (width, height) = (2.0 * HALF.0, 2.0 * HALF.1);
        _ = writeln!(
            self.svg,
            r##"<g class="node" data-node="{place}" transform="translate({x} {y})"><title>{tip}</title><rect x="-{}" y="-{}" width="{width}" height="{height}" rx="7" fill="{colour}"/><text class="badge" y="4" font-size="11" font-weight="600" fill="#fff">{badge}</text><text y="32">{short}</text><text class="figures faint" y="45" font-size="10" fill="{FAINT}"></text></g>"##,
            HALF.0, HALF.1
        );
    }
}

/// One coordinate of a point on a cubic Bézier curve.
fn along([a, b, c, d]: [f64; 4], share: f64) -> f64 {
    let rest = 1.0 - share;
    (rest.powi(3) * a + 3.0 * rest * share * (rest * b + share * c) + share.powi(3) * d).round()
}

/// A few letters for a type of node: its transport, or else the start of its name.
fn badge(title: &str) -> String {
    let named = [
        ("Compute", "ESQL"),
        ("Database", "DB"),
        ("Subflow", "Sub"),
        ("Timeout", "Timer"),
        ("TryCatch", "Try"),
        ("RouteToLabel", "Jump"),
        ("FlowOrder", "1, 2"),
        ("Aggregate", "Aggr"),
        ("Passthrough", "Pass"),
        ("Validate", "Valid"),
        ("MSLMapping", "Map"),
    ];
    let starts =
        ["HTTP", "SOAP", "MQ", "JMS", "File", "Kafka", "Java", "REST", "Reset", "Filter", "Output"].map(|it| (it, it));
    let found = named.iter().chain(&starts).find(|(start, _)| title.starts_with(start));
    found.map_or_else(|| title.chars().take(5).collect(), |(_, badge)| badge.to_string())
}

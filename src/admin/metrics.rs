//! The statistics in Prometheus's text format. A flow's counters start again when it is redeployed.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;
use std::time::{SystemTime, UNIX_EPOCH};

use esql_flow::engine::FlowState;
use esql_flow::nodes;
use esql_flow::statistics::{Counter, Tally};
use esql_runtime::domain::DomainId;
use prometheus::TextEncoder;
use prometheus::proto::{self, LabelPair, Metric, MetricFamily, MetricType};

type Labels<'a> = [(&'a str, &'a str)];

/// The series of each name, with its help.
#[derive(Default)]
struct Families(BTreeMap<&'static str, (&'static str, Vec<Metric>)>);

pub fn text(flows: &[FlowState], depths: &BTreeMap<String, u64>, started: SystemTime) -> prometheus::Result<String> {
    let mut all = Families::default();
    let started = started.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64();
    all.add("process_start_time_seconds", "When the server started", &[], started);
    if let Some(bytes) = super::memory() {
        all.add("process_resident_memory_bytes", "The server's resident memory", &[], bytes as f64);
    }
    for (queue, &depth) in depths {
        all.add("esql_queue_depth", "Messages on an embedded queue", &[("queue", queue)], depth as f64);
    }
    for state in flows {
        let Some(total) = state.flow.statistics.as_ref().map(|statistics| statistics.total()) else { continue };
        all.flow(state, &total);
        all.nodes(state, &total);
        all.parsers(&state.flow.key, &total);
    }
    TextEncoder::new().encode_to_string(&all.0.into_iter().map(family).collect::<Vec<_>>())
}

impl Families {
    fn flow(&mut self, state: &FlowState, total: &Tally) {
        let broken = state.flow.broken_inputs.load(Ordering::SeqCst);
        let series = [
            ("esql_flow_threads", "Threads that run the flow; 0 while it is stopped", state.threads as f64),
            ("esql_flow_broken_inputs", "Threads that cannot read their input", broken as f64),
            ("esql_flow_messages_total", "Input messages that have finished", count(&total.cost.count)),
            (
                "esql_flow_messages_with_errors_total",
                "Input messages that met an exception",
                count(&total.messages_with_errors),
            ),
            ("esql_flow_backouts_total", "Input messages that were rolled back", count(&total.backouts)),
            ("esql_flow_input_bytes_total", "The size of the input messages", count(&total.size.total)),
            ("esql_flow_elapsed_seconds_total", "Time spent on messages", seconds(&total.cost.elapsed.total)),
            ("esql_flow_cpu_seconds_total", "Processor time spent on messages", seconds(&total.cost.cpu.total)),
            ("esql_flow_waiting_seconds_total", "Time spent between messages", seconds(&total.waiting_elapsed)),
        ];
        self.add_each(series, &[("flow", &state.flow.key)]);
    }

    fn nodes(&mut self, FlowState { flow, .. }: &FlowState, total: &Tally) {
        let mut seen = BTreeMap::<&str, usize>::new();
        for ((model, links), tally) in flow.model.nodes.iter().zip(&flow.links).zip(&total.nodes) {
            // Two series with the same labels would spoil the whole scrape.
            let label = match *seen.entry(&model.label).and_modify(|count| *count += 1).or_insert(1) {
                1 => model.label.clone(),
                count => format!("{} #{count}", model.label),
            };
            let series = [
                ("esql_node_invocations_total", "Messages that the node has finished with", count(&tally.cost.count)),
                ("esql_node_errors_total", "Exceptions that arose in the node", count(&tally.errors)),
                ("esql_node_elapsed_seconds_total", "Time in the node itself", seconds(&tally.cost.elapsed.total)),
                ("esql_node_cpu_seconds_total", "Processor time in the node itself", seconds(&tally.cost.cpu.total)),
            ];
            self.add_each(series, &[("flow", &flow.key), ("node", &label), ("type", nodes::title(&model.type_name))]);
            let exits = links.exits.iter().zip(&links.targets).zip(&tally.exits);
            for ((terminal, _), passed) in exits.filter(|((_, wires), passed)| !wires.is_empty() || passed.get() > 0) {
                let labels = [("flow", &*flow.key), ("node", &label), ("terminal", terminal)];
                self.add("esql_terminal_messages_total", "Messages that left by the terminal", &labels, count(passed));
            }
        }
    }

    fn parsers(&mut self, flow: &str, total: &Tally) {
        for (domain, parser) in DomainId::all().zip(&total.parsers).filter(|(_, parser)| parser.is_used()) {
            let series = [
                ("esql_parser_reads_total", "Bit streams given to the parser", count(&parser.reads)),
                ("esql_parser_failed_reads_total", "Faults that the parser met", count(&parser.failed_reads)),
                ("esql_parser_writes_total", "Bit streams that the parser wrote", count(&parser.writes)),
                ("esql_parser_failed_writes_total", "Trees that could not be written", count(&parser.failed_writes)),
            ];
            self.add_each(series, &[("flow", flow), ("parser", domain.name())]);
        }
    }

    fn add_each(&mut self, series: impl IntoIterator<Item = (&'static str, &'static str, f64)>, labels: &Labels) {
        series.into_iter().for_each(|(name, help, value)| self.add(name, help, labels, value));
    }

    fn add(&mut self, name: &'static str, help: &'static str, labels: &Labels, value: f64) {
        let pair = |&(name, value): &(&str, &str)| {
            let mut pair = LabelPair::default();
            pair.set_name(name.into());
            pair.set_value(value.into());
            pair
        };
        let mut metric = Metric::from_label(labels.iter().map(pair).collect());
        if kind(name) == MetricType::COUNTER {
            let mut counter = proto::Counter::default();
            counter.set_value(value);
            metric.set_counter(counter);
        } else {
            let mut gauge = proto::Gauge::default();
            gauge.set_value(value);
            metric.set_gauge(gauge);
        }
        self.0.entry(name).or_insert((help, Vec::new())).1.push(metric);
    }
}

fn family((name, (help, series)): (&str, (&str, Vec<Metric>))) -> MetricFamily {
    let mut family = MetricFamily::default();
    family.set_name(name.into());
    family.set_help(help.into());
    family.set_field_type(kind(name));
    family.set_metric(series);
    family
}

/// By Prometheus's own rule for names.
fn kind(name: &str) -> MetricType {
    if name.ends_with("_total") { MetricType::COUNTER } else { MetricType::GAUGE }
}

fn count(counter: &Counter) -> f64 {
    counter.get() as f64
}

fn seconds(nanoseconds: &Counter) -> f64 {
    count(nanoseconds) / 1e9
}

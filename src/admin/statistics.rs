//! A flow's statistics under IBM's names ("Message flow accounting and statistics records"). Times are microseconds.

use std::sync::Arc;
use std::time::SystemTime;

use chrono::{DateTime, Utc};
use esql_flow::engine::FlowState;
use esql_flow::locked;
use esql_flow::statistics::{Cost, Counter, NodeTally, ParserTally, Spread, Tally};
use esql_flow::{broker, nodes};
use esql_runtime::domain::DomainId;
use esql_runtime::tree::FIELD_BYTES;
use serde_json::{Value, json};

pub fn record(state: &FlowState) -> Value {
    let (flow, Some(statistics)) = (&state.flow, &state.flow.statistics) else { return Value::Null };
    let (total, threads) = (statistics.total(), statistics.of_each_thread());
    let thread = |(number, tally): (usize, &Arc<Tally>)| merged([json!({ "Number": number }), messages(tally)]);
    let origin = |(name, cost): (&String, &Cost)| {
        merged([json!({ "AccountingOrigin": name, "TotalInputMessages": cost.count.get() }), times(cost)])
    };
    let wires = flow.model.wires.iter().zip(&total.wires).map(|(wire, tally)| {
        json!({
            "From": flow.model.nodes[wire.from.node].label,
            "Terminal": wire.from.terminal,
            "To": flow.model.nodes[wire.to.node].label,
            "CountOfInvocations": tally.count.get(),
            "TotalElapsedTime": microseconds(tally.elapsed.get()),
        })
    });
    json!({ "WMQIStatisticsAccounting": {
        "RecordType": "Snapshot",
        "RecordCode": "Snapshot",
        "MessageFlow": merged([names(state, statistics.since), messages(&total), outcomes(&total)]),
        "Threads": (1..).zip(&threads).map(thread).collect::<Value>(),
        "Nodes": total.nodes.iter().enumerate().map(|(place, tally)| node(state, place, tally)).collect::<Value>(),
        "Wires": wires.collect::<Value>(),
        "Parsers": parsers(&flow.model.name, &total, &threads),
        "AccountingOrigins": locked(&total.origins).iter().map(origin).collect::<Value>(),
    }})
}

fn names(state: &FlowState, since: SystemTime) -> Value {
    let (start, end) = (DateTime::<Utc>::from(since), Utc::now());
    let (date, time) = ("%Y-%m-%d", "%H:%M:%S%.6f");
    json!({
        "BrokerLabel": broker::NAME,
        "ExecutionGroupName": broker::EXECUTION_GROUP,
        "ApplicationName": state.flow.model.application,
        "MessageFlowName": state.flow.model.name,
        "StartDate": start.format(date).to_string(),
        "StartTime": start.format(time).to_string(),
        "EndDate": end.format(date).to_string(),
        "EndTime": end.format(time).to_string(),
        "NumberOfThreadsInPool": state.threads,
    })
}

fn messages(tally: &Tally) -> Value {
    let counts = json!({
        "TotalInputMessages": tally.cost.count.get(),
        "ElapsedTimeWaitingForInputMessage": microseconds(tally.waiting_elapsed.get()),
        "CPUTimeWaitingForInputMessage": microseconds(tally.waiting_cpu.get()),
    });
    merged([counts, times(&tally.cost), spread("SizeOfInputMessages", &tally.size, |bytes| bytes)])
}

fn outcomes(tally: &Tally) -> Value {
    json!({
        "TimesMaximumNumberOfThreadsReached": tally.times_all_busy.get(),
        "TotalNumberOfMQErrors": tally.queue_errors.get(),
        "TotalNumberOfMessagesWithErrors": tally.messages_with_errors.get(),
        "TotalNumberOfErrorsProcessingMessages": tally.errors(),
        "TotalNumberOfCommits": tally.commits(),
        "TotalNumberOfBackouts": tally.backouts.get(),
    })
}

fn node(state: &FlowState, place: usize, tally: &NodeTally) -> Value {
    let (model, links) = (&state.flow.model.nodes[place], &state.flow.links[place]);
    let terminals = [("Input", &links.entries, &tally.entries), ("Output", &links.exits, &tally.exits)];
    let terminals = terminals.into_iter().flat_map(|(kind, names, counts)| {
        let terminal = move |(name, count): (_, &Counter)| json!({ "Label": name, "Type": kind, "CountOfInvocations": count.get() });
        names.iter().zip(counts).map(terminal)
    });
    let own = json!({
        "Label": model.label,
        "Type": nodes::title(&model.type_name),
        "CountOfInvocations": tally.cost.count.get(),
        "CountOfErrors": tally.errors.get(),
        "TerminalStatistics": terminals.collect::<Value>(),
    });
    merged([own, times(&tally.cost)])
}

/// A thread's fields are all in one tree, so only the summary has their number and their memory.
fn parsers(flow: &str, total: &Tally, threads: &[Arc<Tally>]) -> Value {
    let row = |name: String, parser: &ParserTally, is_used: &dyn Fn(&Tally) -> bool| {
        json!({
            "Name": name,
            "Threads": threads.iter().filter(|tally| is_used(tally)).count(),
            "MaxReadKB": kilobytes(parser.largest_read.get()),
            "MaxWrittenKB": kilobytes(parser.largest_written.get()),
            "Reads": parser.reads.get(),
            "FailedReads": parser.failed_reads.get(),
            "Writes": parser.writes.get(),
            "FailedWrites": parser.failed_writes.get(),
        })
    };
    let (all, fields) = (ParserTally::default(), total.peak_fields.get());
    total.parsers.iter().for_each(|parser| all.absorb(parser));
    let memory = json!({ "Fields": fields, "ApproxMemKB": kilobytes(fields * FIELD_BYTES as u64) });
    let summary =
        merged([row("summary".into(), &all, &|tally| tally.parsers.iter().any(ParserTally::is_used)), memory]);
    let used = DomainId::all().zip(&total.parsers).filter(|(_, parser)| parser.is_used());
    let rows = used.map(|(domain, parser)| {
        row(format!("{flow}.{}", domain.name()), parser, &|tally| tally.parsers[domain.index()].is_used())
    });
    [summary].into_iter().chain(rows).collect()
}

fn times(cost: &Cost) -> Value {
    merged([spread("ElapsedTime", &cost.elapsed, microseconds), spread("CPUTime", &cost.cpu, microseconds)])
}

fn spread(name: &str, spread: &Spread, unit: fn(u64) -> u64) -> Value {
    let figures = [("Total", spread.total.get()), ("Maximum", spread.most.get()), ("Minimum", spread.least())];
    figures.into_iter().map(|(which, figure)| (format!("{which}{name}"), unit(figure))).collect()
}

fn microseconds(nanoseconds: u64) -> u64 {
    (nanoseconds + 500) / 1000
}

fn kilobytes(bytes: u64) -> f64 {
    (bytes as f64 / 10.24).ceil() / 100.0
}

fn merged<const N: usize>(objects: [Value; N]) -> Value {
    objects
        .into_iter()
        .filter_map(|object| if let Value::Object(map) = object { Some(map) } else { None })
        .flatten()
        .collect()
}

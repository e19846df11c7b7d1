//! Transactions, the input node's rules, and the life cycle of flows.

use esql_flow::engine::Deployments;

use crate::support::{World, folder, server};

const NODES: &str = r#"
[nodes]
In = { type = "Get", domain = "JSON", validateTiming = "complete" }
Out = { type = "Put" }
Bad = { type = "Put" }
Throw = { type = "Throw" }
"#;

fn run(wires: &str, more: &str, bodies: &[&str]) -> Vec<String> {
    let (world, deployments) = (World::with(bodies), Deployments::new(server("")));
    let folder = folder(&[("F.flow.toml", &format!("wires = {wires}{NODES}{more}"))]);
    deployments.deploy(world.link(&folder, &deployments.server)).unwrap();
    world.finish(&deployments)
}

#[test]
fn what_is_sent_commits_before_what_was_received() {
    assert_eq!(run("['In -> Out']", "", &["[1]", "[2]"]), ["Out JSON [1]", "get [1]", "Out JSON [2]", "get [2]"]);
}

#[test]
fn an_exception_or_a_failed_commit_rolls_everything_back() {
    assert_eq!(run("['In -> Out -> Throw']", "", &["[1]"]), ["undo get [1]", "undo Out JSON [1]"]);
    assert_eq!(run("['In -> Out']", "", &[r#"["full"]"#]), [r#"undo Out JSON ["full"]"#, r#"undo get ["full"]"#]);
}

#[test]
fn catch_commits_unless_it_throws_and_failure_is_only_for_the_inputs_own_faults() {
    assert_eq!(run("['In -> Throw', 'In.catch -> Bad']", "", &["[1]", "["]), ["Bad JSON [1]", "get [1]", "undo get ["]);
    assert_eq!(run("['In -> Throw', 'In.failure -> Bad']", "", &["[1]", "["]), ["undo get [1]", "Bad BLOB [", "get ["]);
    assert_eq!(run("['In -> Throw', 'In.catch -> Throw', 'In.failure -> Bad']", "", &["[1]"]), ["undo get [1]"]);
}

#[test]
fn a_trace_appends_its_pattern_to_a_file() {
    let logs = folder(&[]);
    let (path, pattern) =
        (logs.path().join("t.log"), "${NodeLabel} ${Body.Data.{'n'} + 1} ${Body.no} ${DATE '2024-03-14'}");
    let node = format!(
        "T = {{ type = 'Trace', destination = 'file', filePath = '{}', pattern = \"{pattern}\" }}",
        path.display()
    );
    run("['In -> T']", &node, &[r#"{"n": 1}"#, r#"{"n": 2}"#]);
    assert_eq!(std::fs::read_to_string(path).unwrap(), "'T' 2 NULL 2024-03-14\n'T' 3 NULL 2024-03-14\n");
}

#[test]
fn no_message_is_lost_while_a_flow_is_stopped_resized_and_replaced() {
    let (world, deployments) = (World::with((0..3000).map(|n| format!("[{n}]"))), Deployments::new(server("")));
    let text = format!("wires = ['In -> Out']{NODES}");
    let folder = folder(&[("F.flow.toml", &text)]);
    let flow = world.link(&folder, &deployments.server);
    deployments.deploy(flow.clone()).unwrap();
    deployments.set_additional_instances(&flow.key, 2).unwrap();
    deployments.stop(&flow.key).unwrap();
    assert!(!deployments.list()[0].is_running);
    deployments.start(&flow.key).unwrap();
    deployments.deploy(world.link(&folder, &deployments.server)).unwrap();

    std::fs::write(folder.path().join("F.flow.toml"), text + "Broken = { type = 'Put', starts = false }").unwrap();
    assert_eq!(deployments.deploy(world.link(&folder, &deployments.server)).unwrap_err().text, "it does not start");
    let [state] = &deployments.list()[..] else { panic!("there is not just one flow") };
    assert_eq!((state.is_running, state.threads, state.flow.model.find("Broken")), (true, 3, None));

    let mut sent = world.finish(&deployments);
    sent.retain(|event| event.starts_with("Out"));
    let count = sent.len();
    sent.sort();
    sent.dedup();
    assert_eq!((count, sent.len()), (3000, 3000));
}

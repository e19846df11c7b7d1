//! `esql check --support`: which main flows can run, and what each other one lacks.

use std::collections::BTreeSet;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::sync::Arc;

use esql_flow::engine::Server;
use esql_flow::load::{self, Loaded};
use esql_flow::nodes;
use esql_flow::settings::Settings;
use esql_runtime::view::printable;

use super::Format;
use crate::failure::Failure;

/// A flow that cannot run is a finding, and no failure of the command.
pub fn run(paths: &[PathBuf], config: Option<&PathBuf>, format: Format) -> Result<(), Failure> {
    let server = Settings::load(config.map(PathBuf::as_path)).and_then(Server::new).map_err(Failure::Usage)?;
    let flows = load::open(paths, &Arc::new(server))?;
    let mut output = BufWriter::new(io::stdout().lock());
    for loaded @ Loaded { model, flow } in &flows {
        let missing: Vec<_> = flow.as_ref().err().into_iter().flatten().map(ToString::to_string).collect();
        if let Format::Json = format {
            let line = serde_json::json!({
                "flow": model.name,
                "application": model.application,
                "file": model.file,
                "runnable": flow.is_ok(),
                "missing": missing,
                "missing_node_types": missing_types(loaded),
            });
            writeln!(output, "{line}")?;
            continue;
        }
        let verdict = if flow.is_ok() { "runs   " } else { "refused" };
        writeln!(output, "{verdict} {}", printable(&model.key()))?;
        missing.iter().try_for_each(|lack| writeln!(output, "          {}", printable(lack)))?;
    }
    output.flush()?;
    let runnable = flows.iter().filter(|loaded| loaded.flow.is_ok()).count();
    let covered = flows.iter().filter(|it| !it.model.nodes.is_empty() && missing_types(it).is_empty()).count();
    _ = writeln!(
        io::stderr(),
        "{runnable} of {} main flows can run; {covered} have only supported node types",
        flows.len()
    );
    Ok(())
}

fn missing_types(loaded: &Loaded) -> BTreeSet<&str> {
    loaded.model.nodes.iter().map(|node| node.type_name.as_str()).filter(|name| nodes::find(name).is_none()).collect()
}

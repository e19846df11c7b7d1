//! `esql check --svg`: a drawing of each main flow, whether or not it can run.

use std::collections::HashSet;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use esql_flow::engine::Server;
use esql_flow::load::{self, Loaded};
use esql_flow::settings::Settings;
use esql_flow::sources::about;

use crate::drawing;
use crate::failure::Failure;

pub fn run(paths: &[PathBuf], folder: &Path) -> Result<(), Failure> {
    let flows = load::open(paths, &Arc::new(Server::new(Settings::default()).map_err(Failure::Usage)?))?;
    if flows.is_empty() {
        return Err(Failure::Usage(crate::serve::NO_FLOWS.into()));
    }
    fs::create_dir_all(folder).map_err(|error| about(folder, error))?;
    let (mut taken, mut outcome) = (HashSet::new(), Ok(()));
    for Loaded { model, flow } in &flows {
        if let (Err(lacks), true) = (flow, model.nodes.is_empty()) {
            lacks.iter().for_each(|lack| eprintln!("error: {} has nothing to draw: {lack}", model.key()));
            outcome = Err(Failure::Source);
            continue;
        }
        let path = folder.join(file_name(&model.key(), &mut taken));
        fs::write(&path, drawing::svg(model)).map_err(|error| about(&path, error))?;
        writeln!(io::stdout(), "{}", path.display())?;
    }
    outcome
}

/// A name that any system takes, and that differs from those `taken` by more than case.
fn file_name(key: &str, taken: &mut HashSet<String>) -> String {
    let plain = key.replace('/', ".").replace(|it: char| !it.is_alphanumeric() && !"._-".contains(it), "_");
    let mut names = (1..).map(|n| if n == 1 { format!("{plain}.svg") } else { format!("{plain}-{n}.svg") });
    names.find(|name| taken.insert(name.to_lowercase())).expect("there is no end to the names")
}

//! `esql examples`: the folder that the manual's commands use, for those who have only the binary.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::ValueHint;
use esql_flow::sources::about;
use include_dir::{Dir, include_dir};

use crate::failure::Failure;

static EXAMPLES: Dir = include_dir!("$CARGO_MANIFEST_DIR/examples");

/// Writes the example projects, to try out or to start from
#[derive(clap::Args)]
#[command(after_help = "Examples:
  esql examples
  esql run examples/order-to-json -i examples/order-to-json/order.xml
  esql test examples/")]
pub struct Arguments {
    /// Where they go. A file that is already there is left as it is
    #[arg(value_name = "DIR", default_value = "examples", value_hint = ValueHint::DirPath)]
    folder: PathBuf,
}

pub fn run(Arguments { folder }: &Arguments) -> Result<(), Failure> {
    let kept = write_all(&EXAMPLES, folder)?;
    let note = if kept > 0 { format!(" (already there, and left as they were: {kept} files)") } else { String::new() };
    Ok(writeln!(io::stdout(), "the examples are in {}; its README.md lists them{note}", folder.display())?)
}

/// Gives the number of files that were there already.
fn write_all(embedded: &Dir, root: &Path) -> io::Result<usize> {
    let folder = root.join(embedded.path());
    fs::create_dir_all(&folder).map_err(|error| about(&folder, error))?;
    let mut kept = 0;
    for file in embedded.files() {
        let path = root.join(file.path());
        match File::create_new(&path).and_then(|mut new| new.write_all(file.contents())) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => kept += 1,
            written => written.map_err(|error| about(&path, error))?,
        }
    }
    embedded.dirs().try_fold(kept, |kept, inner| Ok(kept + write_all(inner, root)?))
}

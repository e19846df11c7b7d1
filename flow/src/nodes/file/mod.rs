//! The file nodes, for the local file system. IBM's page: "How the integration node processes files".
//!
//! An input file is removed only after all its records have committed, and is read again from its start after a crash.

pub mod input;
mod names;
pub mod output;
pub mod read;
mod reading;
mod watch;
mod writing;

use std::num::NonZeroUsize;
use std::path::Path;

use chrono::{DateTime, Utc};
use esql_runtime::Exception;
use serde::Deserialize;

use crate::engine::Setup;
use crate::records::Framing;

const ARCHIVE: &str = "mqsiarchive";
const BACKOUT: &str = "mqsibackout";
const TRANSIT_IN: &str = "mqsitransitin";
const TRANSIT_OUT: &str = "mqsitransit";

/// The `[files]` section of `esql.toml`.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct FileSettings {
    /// How long a file must be seen not to change before it is taken.
    pub settle_milliseconds: u32,
}

impl Default for FileSettings {
    fn default() -> Self {
        Self { settle_milliseconds: 1000 }
    }
}

/// The input file that a thread is reading. It lets an output node see that records are being repeated.
#[derive(Clone, Copy, Default, PartialEq)]
struct Origin {
    /// The same after a crash. 0 if the message came from no file.
    file: u64,
    /// Different after a crash.
    attempt: u64,
}

/// The other FTP properties mean nothing while `fileFtp` is off.
fn refuse_remote_transfer(setup: &mut Setup) {
    if setup.flag("fileFtp", false) {
        let protocol = setup.text("remoteTransferType").unwrap_or("FTP");
        setup.lack(format!("fileFtp is not supported: files cannot be transferred by {protocol}"));
    }
    setup.ignore(&["fileFtp*", "remoteTransferType"]);
}

/// `property` says what a record is. `None` stands for the whole file.
fn framing(setup: &mut Setup, property: &str) -> Option<Framing> {
    let length = setup.number("recordLength", const { NonZeroUsize::new(80).unwrap() });
    let is_infix = setup.choice("delimiterType", false, &[("postfix", false), ("infix", true)]);
    let is_custom = setup.text("recordDelimiter").is_some_and(|it| it.eq_ignore_ascii_case("customDelimiter"));
    let custom = setup.text("customDelimiter").unwrap_or_default();
    match setup.text(property).unwrap_or("wholeFile") {
        "wholeFile" => None,
        "fixedLength" => Some(Framing::Fixed(length)),
        "parsedRecordSequence" | "unmodifiedData" => Some(Framing::Parsed),
        "delimited" if is_custom => Framing::delimited(custom, is_infix)
            .map_or_else(|reason| setup.refuse(format!("customDelimiter is '{custom}', but {reason}")), Some),
        "delimited" => Some(Framing::Lines),
        other => setup.refuse(format!("{property} = {other} is not supported")),
    }
}

fn timestamp(time: DateTime<Utc>) -> String {
    time.format("%Y%m%d_%H%M%S_%6f").to_string()
}

/// For `map_err`. `verb` is what could not be done to `path`.
fn failed(verb: &str, path: &Path) -> impl FnOnce(std::io::Error) -> Box<Exception> {
    move |error| Exception::recoverable(3316, format!("cannot {verb} {}: {error}", path.display()))
}

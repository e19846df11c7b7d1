//! What can be learnt from observed code: a trace, coverage, and the time that each line takes.

mod coverage;
mod profile;
mod trace;

use std::collections::HashMap;
use std::sync::Arc;

use esql_runtime::exception::SourceFile;

pub use coverage::Coverage;
pub use profile::Profile;
pub use trace::Tracer;

/// Finds the line of an offset without reading the file each time.
#[derive(Default)]
struct Lines {
    /// Holding the file keeps its address from being used again.
    starts: HashMap<usize, (Arc<SourceFile>, Vec<usize>)>,
}

impl Lines {
    /// The text given to EVAL is a new file each time.
    const FILES_KEPT: usize = 4096;

    /// From 1.
    fn line(&mut self, file: &Arc<SourceFile>, offset: u32) -> usize {
        if self.starts.len() > Self::FILES_KEPT {
            self.starts.clear();
        }
        let index = || (file.clone(), file.text.match_indices('\n').map(|(at, _)| at + 1).collect());
        let (_, starts) = self.starts.entry(Arc::as_ptr(file) as usize).or_insert_with(index);
        starts.partition_point(|&start| start <= offset as usize) + 1
    }
}

/// Text on one line, cut to `width` characters.
fn one_line(text: &str, width: usize) -> String {
    let (kept, cut) = text.char_indices().nth(width).map_or((text, ""), |(end, _)| (&text[..end], "…"));
    format!("{}{cut}", esql_runtime::view::printable(kept))
}

//! The time that each source line takes: from the start of its statement to the start of the next.

use std::fmt::Write;
use std::sync::Arc;
use std::time::{Duration, Instant};

use esql_interp::Observation;
use esql_runtime::exception::SourceFile;
use foldhash::HashMap;

use super::{Lines, one_line};

const LINES_SHOWN: usize = 25;

#[derive(Default)]
pub struct Profile {
    rows: Vec<Row>,
    /// The row of each statement, by its file's address and its offset, and of each line.
    by_statement: HashMap<(usize, u32), usize>,
    by_line: HashMap<(usize, usize), usize>,
    lines: Lines,
    running: Option<(usize, Instant)>,
}

struct Row {
    file: Arc<SourceFile>,
    line: usize,
    time: Duration,
    count: u64,
}

impl Profile {
    /// `is_source` tells the program's files from the text given to EVAL, whose time goes to the statement around it.
    pub fn observe(&mut self, observation: &Observation, is_source: impl FnOnce(&Arc<SourceFile>) -> bool) {
        let Observation::Statement { file, span } = *observation else { return };
        let address = Arc::as_ptr(file) as usize;
        let row = match self.by_statement.get(&(address, span.start)) {
            Some(&row) => row,
            None if !is_source(file) => return,
            None => {
                let line = self.lines.line(file, span.start);
                let row = *self.by_line.entry((address, line)).or_insert_with(|| {
                    self.rows.push(Row { file: file.clone(), line, time: Duration::ZERO, count: 0 });
                    self.rows.len() - 1
                });
                *self.by_statement.entry((address, span.start)).or_insert(row)
            }
        };
        self.rows[row].count += 1;
        let now = self.pause();
        self.running = Some((row, now));
    }

    /// Ends the running statement. Call it when a message is done.
    pub fn pause(&mut self) -> Instant {
        let now = Instant::now();
        if let Some((row, start)) = self.running.take() {
            self.rows[row].time += now - start;
        }
        now
    }

    /// The slowest lines first.
    pub fn report(&self) -> String {
        let mut rows: Vec<_> = self.rows.iter().collect();
        rows.sort_by_key(|row| std::cmp::Reverse(row.time));
        let total = rows.iter().map(|row| row.time).sum::<Duration>().max(Duration::from_nanos(1));
        let mut out = format!("{:>10} {:>6} {:>11}  line\n", "ms", "share", "statements");
        for Row { file, line, time, count } in rows.iter().take(LINES_SHOWN) {
            let (ms, share) = (1000.0 * time.as_secs_f64(), 100.0 * time.div_duration_f64(total));
            let text = one_line(&file.text.lines().nth(line - 1).unwrap_or_default().trim().replace('\t', " "), 70);
            _ = writeln!(out, "{ms:10.3} {share:5.1}% {count:11}  {}:{line}  {text}", file.name);
        }
        if rows.len() > LINES_SHOWN {
            let rest = rows[LINES_SHOWN..].iter().map(|row| row.time).sum::<Duration>();
            _ = writeln!(out, "{:10.3} in {} other lines", 1000.0 * rest.as_secs_f64(), rows.len() - LINES_SHOWN);
        }
        out
    }
}

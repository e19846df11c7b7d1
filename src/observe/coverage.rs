//! Which statements and branches have run, as lcov.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::Arc;

use esql_interp::{Observation, Program};
use esql_runtime::exception::SourceFile;

use super::Lines;

/// By file name, so that a file which is in several programs counts once.
#[derive(Default)]
pub struct Coverage(BTreeMap<String, Counts>);

struct Counts {
    file: Arc<SourceFile>,
    /// By offset.
    statements: BTreeMap<u32, u64>,
    /// By the offset of the decision, and the arm.
    branches: BTreeMap<(u32, u32), u64>,
}

/// How many have run, of how many.
#[derive(Clone, Copy, Default)]
pub struct Share {
    pub hit: usize,
    pub found: usize,
}

impl Coverage {
    /// Notes all that could run in `files`, which are among the program's.
    pub fn add_program(&mut self, program: &Program, files: &[Arc<SourceFile>]) {
        program.observation_points().for_each(|point| self.add(&point, files, 0));
    }

    pub fn count(&mut self, observation: &Observation, files: &[Arc<SourceFile>]) {
        self.add(observation, files, 1);
    }

    fn add(&mut self, observation: &Observation, files: &[Arc<SourceFile>], times: u64) {
        let (Observation::Statement { file, span } | Observation::Branch { file, span, .. }) = *observation else {
            return;
        };
        if !self.0.contains_key(&file.name) && files.iter().any(|known| Arc::ptr_eq(known, file)) {
            let counts = Counts { file: file.clone(), statements: BTreeMap::new(), branches: BTreeMap::new() };
            self.0.insert(file.name.clone(), counts);
        }
        let Some(counts) = self.0.get_mut(&file.name) else { return };
        *match *observation {
            Observation::Branch { arm, .. } => counts.branches.entry((span.start, arm)).or_default(),
            _ => counts.statements.entry(span.start).or_default(),
        } += times;
    }

    pub fn merge(&mut self, other: Self) {
        for (name, added) in other.0 {
            let Some(counts) = self.0.get_mut(&name) else {
                self.0.insert(name, added);
                continue;
            };
            added.statements.into_iter().for_each(|(at, times)| *counts.statements.entry(at).or_default() += times);
            added.branches.into_iter().for_each(|(at, times)| *counts.branches.entry(at).or_default() += times);
        }
    }

    /// The tracefile, and its totals of lines and of branches.
    pub fn lcov(&self) -> (String, [Share; 2]) {
        let (mut out, mut totals, mut index) = (String::new(), [Share::default(); 2], Lines::default());
        for Counts { file, statements, branches } in self.0.values() {
            _ = writeln!(out, "TN:\nSF:{}", file.name);
            let arms: Vec<_> = branches.iter().collect();
            for (block, arms) in arms.chunk_by(|a, b| a.0.0 == b.0.0).enumerate() {
                let is_reached = arms.iter().any(|(_, times)| **times > 0);
                for ((offset, arm), times) in arms {
                    let taken = if is_reached { times.to_string() } else { "-".into() };
                    _ = writeln!(out, "BRDA:{},{block},{arm},{taken}", index.line(file, *offset));
                }
            }
            let mut lines = BTreeMap::<_, u64>::new();
            for (&offset, &times) in statements {
                let most = lines.entry(index.line(file, offset)).or_default();
                *most = times.max(*most);
            }
            let shares = [Share::of(lines.values()), Share::of(branches.values())];
            _ = writeln!(out, "BRF:{}\nBRH:{}", shares[1].found, shares[1].hit);
            lines.iter().for_each(|(line, times)| _ = writeln!(out, "DA:{line},{times}"));
            _ = writeln!(out, "LF:{}\nLH:{}\nend_of_record", shares[0].found, shares[0].hit);
            for (total, share) in totals.iter_mut().zip(shares) {
                *total = Share { hit: total.hit + share.hit, found: total.found + share.found };
            }
        }
        (out, totals)
    }
}

impl Share {
    fn of<'a>(counts: impl ExactSizeIterator<Item = &'a u64>) -> Self {
        Self { found: counts.len(), hit: counts.filter(|&&times| times > 0).count() }
    }
}

impl std::fmt::Display for Share {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} of {} ({}%)", self.hit, self.found, (100 * self.hit).checked_div(self.found).unwrap_or(100))
    }
}

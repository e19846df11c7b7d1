//! The progress bar that a long run shows on a terminal.

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use esql_runtime::source::Source;
use indicatif::{ProgressBar, ProgressStyle};

use super::arguments::is_standard;

/// A shorter run shows nothing.
const DELAY: Duration = Duration::from_millis(700);
const TICK: Duration = Duration::from_millis(100);

/// Clones share one bar.
#[derive(Clone)]
pub struct Progress(Option<Arc<Mutex<State>>>);

#[derive(Default)]
struct State {
    bar: Option<ProgressBar>,
    has_stopped: bool,
    /// The bytes of the earlier inputs, and of this one.
    earlier: u64,
    reached: u64,
    /// A whole input, which is being read on demand.
    followed: Option<Source>,
}

impl Progress {
    /// There is no bar where the results go to the same terminal, or the input is typed there.
    pub fn start(inputs: &[PathBuf], writes_to_file: bool) -> Self {
        let is_typed = inputs.iter().any(|path| is_standard(path)) && io::stdin().is_terminal();
        if !io::stderr().is_terminal() || (!writes_to_file && io::stdout().is_terminal()) || is_typed {
            return Self(None);
        }
        let total: Option<u64> =
            inputs.iter().map(|path| path.metadata().ok().filter(|file| file.is_file()).map(|file| file.len())).sum();
        let progress = Self(Some(Arc::default()));
        let watched = progress.clone();
        thread::spawn(move || {
            thread::sleep(DELAY);
            while watched.with(|state| state.draw(total)) == Some(true) {
                thread::sleep(TICK);
            }
        });
        progress
    }

    /// A whole input is followed through its source. One that is cut into records tells what it has `reach`ed.
    pub fn start_input(&self, whole: Option<&Source>) {
        self.with(|state| {
            state.earlier += state.followed.as_ref().map_or(state.reached, Source::len);
            (state.reached, state.followed) = (0, whole.cloned());
        });
    }

    pub fn reach(&self, offset: u64) {
        self.with(|state| state.reached = offset);
    }

    /// Hides the bar while `print` writes to the terminal.
    pub fn around(&self, mut print: impl FnMut()) {
        let printed = self.with(|state| match &state.bar {
            Some(bar) => bar.suspend(&mut print),
            None => print(),
        });
        printed.unwrap_or_else(print);
    }

    /// Clears the bar.
    pub fn stop(&self) {
        self.with(|state| {
            state.has_stopped = true;
            state.bar.take().inspect(ProgressBar::finish_and_clear)
        });
    }

    fn with<T>(&self, action: impl FnOnce(&mut State) -> T) -> Option<T> {
        self.0.as_ref().map(|state| action(&mut esql_flow::locked(state)))
    }
}

impl State {
    /// Tells whether to go on.
    fn draw(&mut self, total: Option<u64>) -> bool {
        if self.has_stopped {
            return false;
        }
        let position = self.earlier + self.followed.as_ref().map_or(self.reached, Source::progress);
        let bar = self.bar.get_or_insert_with(|| {
            let (bar, template) = match total {
                Some(total) => {
                    (ProgressBar::new(total), "{wide_bar} {bytes}/{total_bytes} {bytes_per_sec}, {eta} left")
                }
                None => (ProgressBar::no_length(), "{spinner} {bytes} {bytes_per_sec}"),
            };
            let style = ProgressStyle::with_template(template).expect("the template is well formed");
            let bar = bar.with_style(style).with_position(position);
            // What was done before the bar appeared would count as done in no time.
            bar.reset_eta();
            bar
        });
        bar.set_position(position);
        bar.tick();
        true
    }
}

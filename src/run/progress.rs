//! The progress bar that a long run shows on a terminal.

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::JoinHandle;
use std::time::Duration;

use esql_runtime::source::Source;
use indicatif::{ProgressBar, ProgressStyle};

/// A shorter run shows nothing.
const DELAY: Duration = Duration::from_millis(700);
const TICK: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Progress(Option<Shown>);

struct Shown {
    position: Arc<Mutex<Position>>,
    stop: Sender<()>,
    thread: JoinHandle<()>,
}

#[derive(Default)]
struct Position {
    done: u64,
    /// A message that is being read on demand.
    current: Option<Source>,
}

impl Progress {
    /// There is no bar where the results go to the same terminal.
    pub fn start(inputs: &[PathBuf], writes_to_file: bool) -> Self {
        if !io::stderr().is_terminal() || (!writes_to_file && io::stdout().is_terminal()) {
            return Self(None);
        }
        let total: Option<u64> =
            inputs.iter().map(|path| path.metadata().ok().filter(|file| file.is_file()).map(|file| file.len())).sum();
        let (position, (stop, stopped)) = (Arc::<Mutex<Position>>::default(), mpsc::channel());
        let watched = position.clone();
        let thread = std::thread::spawn(move || {
            let template = if total.is_some() {
                "{wide_bar} {bytes}/{total_bytes} {bytes_per_sec}, {eta} left"
            } else {
                "{spinner} {bytes} {bytes_per_sec}"
            };
            let style = ProgressStyle::with_template(template).expect("the template is well formed");
            let (bar, mut wait) =
                (total.map_or_else(ProgressBar::no_length, ProgressBar::new).with_style(style), DELAY);
            while stopped.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
                let position = watched.lock().unwrap_or_else(PoisonError::into_inner);
                bar.set_position(position.done + position.current.as_ref().map_or(0, Source::progress));
                bar.tick();
                wait = TICK;
            }
            bar.finish_and_clear();
        });
        Self(Some(Shown { position, stop, thread }))
    }

    pub fn follow(&self, source: &Source) {
        self.update(|position| position.done += position.current.replace(source.clone()).map_or(0, |last| last.len()));
    }

    #[inline]
    pub fn advance(&self, bytes: u64) {
        self.update(|position| position.done += bytes);
    }

    #[inline]
    fn update(&self, change: impl FnOnce(&mut Position)) {
        if let Some(shown) = &self.0 {
            change(&mut shown.position.lock().unwrap_or_else(PoisonError::into_inner));
        }
    }

    /// Clears the bar.
    pub fn stop(&mut self) {
        if let Some(Shown { stop, thread, .. }) = self.0.take() {
            drop(stop);
            _ = thread.join();
        }
    }
}

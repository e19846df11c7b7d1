//! The latest entries of the log, kept in memory whatever `ESQL_LOG` says.

use std::collections::{HashMap, VecDeque};
use std::fmt::{Debug, Write};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};

use esql_flow::engine::{ADMINISTRATION, HANDLED};
use esql_flow::locked;
use tracing::field::{Field, Visit};
use tracing::level_filters::LevelFilter;
use tracing::subscriber::Interest;
use tracing::{Event, Level, Metadata, Subscriber};
use tracing_subscriber::filter::DynFilterFn;
use tracing_subscriber::layer::{Context, Layer};
use tracing_subscriber::registry::LookupSpan;

pub const ENTRIES_KEPT: usize = 1000;
const ERRORS_KEPT: usize = 100;
const LONGEST_TEXT: usize = 8 << 10;
/// A flow may handle an exception for every message, and drawing one is slow. So no more than so many are kept in so long.
const HANDLED_KEPT: (usize, Duration) = (10, Duration::from_secs(1));

#[derive(Default)]
pub struct Journal(Mutex<Books>);

#[derive(Default)]
struct Books {
    administration: Book,
    errors: Book,
    /// By the flow's key.
    flows: HashMap<String, Book>,
    /// When the latest handled exceptions were let in.
    handled: VecDeque<Instant>,
}

type Book = VecDeque<Arc<Entry>>;

pub struct Entry {
    pub time: SystemTime,
    pub level: Level,
    pub flow: Option<String>,
    pub node: Option<String>,
    /// The caller's address, for a change.
    pub from: Option<String>,
    pub text: String,
}

struct Writer(Arc<Journal>);

impl Journal {
    pub fn layer<S: Subscriber + for<'a> LookupSpan<'a>>(self: Arc<Self>) -> impl Layer<S> {
        let journal = self.clone();
        let is_kept = |kind: &Metadata| *kind.level() <= Level::INFO;
        let filter = DynFilterFn::new(move |kind, _| is_kept(kind) || kind.target() == HANDLED && journal.has_room());
        let filter = filter.with_max_level_hint(LevelFilter::DEBUG).with_callsite_filter(move |kind| match kind {
            _ if is_kept(kind) => Interest::always(),
            _ if kind.target() == HANDLED => Interest::sometimes(),
            _ => Interest::never(),
        });
        Writer(self).with_filter(filter)
    }

    /// Each of these gives the oldest first.
    pub fn administration(&self) -> Book {
        locked(&self.0).administration.clone()
    }

    pub fn errors(&self) -> Book {
        locked(&self.0).errors.clone()
    }

    pub fn of_flow(&self, key: &str) -> Book {
        locked(&self.0).flows.get(key).cloned().unwrap_or_default()
    }

    fn has_room(&self) -> bool {
        let (handled, (most, span)) = (&mut locked(&self.0).handled, HANDLED_KEPT);
        handled.pop_front_if(|oldest| oldest.elapsed() > span);
        (handled.len() < most).then(|| handled.push_back(Instant::now())).is_some()
    }
}

impl<S: Subscriber> Layer<S> for Writer {
    fn on_event(&self, event: &Event, _: Context<S>) {
        let target = event.metadata().target();
        let level = if target == HANDLED { Level::WARN } else { *event.metadata().level() };
        let mut entry =
            Entry { time: SystemTime::now(), level, flow: None, node: None, from: None, text: String::new() };
        event.record(&mut entry);
        if entry.text.len() > LONGEST_TEXT {
            entry.text = format!("{}…", &entry.text[..entry.text.floor_char_boundary(LONGEST_TEXT)]);
        }
        let (entry, books) = (Arc::new(entry), &mut *locked(&self.0.0));
        let write = |book: &mut Book, most| {
            book.drain(..(book.len() + 1).saturating_sub(most));
            book.push_back(entry.clone());
        };
        if level == Level::ERROR || target == HANDLED {
            write(&mut books.errors, ERRORS_KEPT);
        }
        if target == ADMINISTRATION {
            write(&mut books.administration, ENTRIES_KEPT);
        } else if let Some(flow) = &entry.flow {
            write(books.flows.entry(flow.clone()).or_default(), ENTRIES_KEPT);
        }
    }
}

impl Visit for Entry {
    fn record_str(&mut self, field: &Field, value: &str) {
        match field.name() {
            "flow" => self.flow = Some(value.into()),
            "node" => self.node = Some(value.into()),
            "from" => self.from = Some(value.into()),
            _ => {}
        }
    }

    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        if field.name() == "message" {
            _ = write!(self.text, "{value:?}");
        }
    }
}

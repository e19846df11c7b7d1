//! FileInput. Each record is a transaction of its own, and End of Data follows the last.

use std::fs::{self, File};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, RandomState};
use std::sync::Mutex;
use std::time::Duration;

use chrono::{DateTime, Utc};
use esql_runtime::domain::DomainId;
use esql_runtime::message::Assembly;
use esql_runtime::source::unreadable;
use esql_runtime::tree::Tree;
use esql_runtime::{Exception, Result, Value};

use super::names::{self, Disposal, wildcard_match};
use super::reading::{Part, Parts, Reading};
use super::watch::{Found, Look, Selection, Watch};
use super::{BACKOUT, Origin, failed, timestamp};
use crate::engine::{Arrival, Exit, Input, Instance, Node, NodeHandle, Poll, Setup, Source};
use crate::locked;

const BACK_OUT: Disposal = Disposal::Move { to: BACKOUT, is_stamped: false };
const BACK_OUT_STAMPED: Disposal = Disposal::Move { to: BACKOUT, is_stamped: true };

struct FileInput {
    directory: String,
    selection: Selection,
    reading: Reading,
    skips_first_record: bool,
    interval: Duration,
    on_success: Disposal,
    on_failure: Disposal,
    replaces_archives: bool,
    end_of_data: Exit,
    watch: Mutex<Watch>,
}

/// A file that is being read.
struct Current<'a> {
    found: &'a Found,
    name: String,
    stamp: &'a str,
    wildcard: String,
    /// The one before the current record.
    delimiter: Vec<u8>,
}

pub fn build(setup: &mut Setup) -> Option<Box<dyn Node>> {
    super::refuse_remote_transfer(setup);
    setup.only("retryMechanism", &["failure"]);
    setup.ignore(&["retryThreshold", "shortRetryInterval", "longRetryInterval"]);
    let failures =
        [("delete", Disposal::Delete), ("moveToBackout", BACK_OUT), ("moveToBackoutWithTimestamp", BACK_OUT_STAMPED)];
    Some(Box::new(FileInput {
        directory: setup.required("inputDirectory")?.into(),
        selection: Selection {
            pattern: setup.text("filenamePattern").unwrap_or("*").into(),
            excluded: setup.text("excludePattern").map(String::from),
            is_recursive: setup.flag("recursiveDirectories", false),
        },
        reading: Reading::new(setup),
        skips_first_record: setup.flag("skipFirstRecord", false),
        interval: Duration::from_secs(setup.number("waitInterval", 5u32).into()).max(Duration::from_millis(50)),
        on_success: setup.choice("processedFileAction", Disposal::Delete, &Disposal::ON_SUCCESS),
        on_failure: setup.choice("failedFileAction", BACK_OUT, &failures),
        replaces_archives: setup.flag("replaceDuplicateArchives", false),
        end_of_data: setup.exit("EOD"),
        watch: Mutex::default(),
    }))
}

impl Node for FileInput {
    fn start(&self, at: &NodeHandle) -> Result<()> {
        let directory = names::directory(&at.flow.server.settings, &self.directory)?;
        fs::create_dir_all(&directory).map_err(failed("make the directory", &directory))
    }

    fn as_input(&self) -> Option<&dyn Input> {
        Some(self)
    }
}

impl Input for FileInput {
    fn open<'a>(&'a self, _: &mut Instance) -> Result<Box<dyn Source + 'a>> {
        Ok(Box::new(self))
    }
}

impl Source for &FileInput {
    fn poll(&mut self, instance: &mut Instance) -> Result<Poll> {
        let server = instance.at.flow.server.clone();
        let settle = Duration::from_millis(server.settings.files.settle_milliseconds.into());
        let (mut watch, mut is_unsettled) = (locked(&self.watch), false);
        let mut next = watch.next_ready();
        if next.is_none() {
            let directory = names::directory(&server.settings, &self.directory)?;
            is_unsettled = watch.scan(&directory, &self.selection, settle)?;
            next = watch.next_ready();
        }
        drop(watch);
        while let Some(found) = next {
            if self.consume(instance, found)? {
                return Ok(Poll::Busy);
            }
            next = locked(&self.watch).next_ready();
        }
        let soon = settle.clamp(Duration::from_millis(10), self.interval);
        instance.wait(if is_unsettled { soon } else { self.interval });
        Ok(if is_unsettled { Poll::Busy } else { Poll::Idle })
    }
}

impl FileInput {
    /// False if the file was not to be had.
    fn consume(&self, instance: &mut Instance, mut found: Found) -> Result<bool> {
        let stamp = timestamp(Utc::now());
        // Asked first, as a file that has been processed and cannot be put away would be processed again.
        self.on_success.destination(&found.directory, &found.path, &stamp, self.replaces_archives)?;
        let Some(file) = found.take(&stamp).map_err(|error| failed("take", &found.path)(error))? else {
            return Ok(false);
        };
        let file_hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(&found.path);
        *instance.worker.local() = Origin { file: file_hash | 1, attempt: RandomState::new().hash_one(()) };
        let outcome = self.read(instance, &file, &found, &stamp);
        let (flow, node, path) = (&instance.at.flow.key, &instance.at.model().label, &found.path);
        if file.metadata().is_ok_and(|metadata| Look::of(&metadata) != found.look) {
            tracing::warn!(flow, node, "{} changed while it was read, and will be read again", path.display());
            return Ok(true);
        }
        let disposed = match outcome {
            Ok(()) => self.on_success.apply(path, &found.directory, &stamp, self.replaces_archives),
            Err(exception) => {
                let (name, cause) = (path.file_name().unwrap_or_default().display(), &exception.root_cause().text);
                let fate = if self.on_failure == Disposal::Delete { "deleted" } else { "moved to mqsibackout" };
                tracing::error!(flow, node, "{name} has failed, and is {fate}: {cause}");
                let back_out = |how: Disposal| how.apply(path, &found.directory, &stamp, false);
                back_out(self.on_failure).or_else(|_| back_out(BACK_OUT_STAMPED))
            }
        };
        // Windows keeps a deleted file in its folder while it is open.
        drop(file);
        match (&disposed, path.parent()) {
            (Ok(()), Some(folder)) => _ = fs::remove_dir(folder),
            _ => _ = locked(&self.watch).stuck.insert(path.clone()),
        }
        disposed.map(|()| true)
    }

    fn read(&self, instance: &mut Instance, file: &File, found: &Found, stamp: &str) -> Result<()> {
        let name = found.path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let wildcard = wildcard_match(&self.selection.pattern, &name).unwrap_or_default();
        let mut current = Current { found, name, stamp, wildcard, delimiter: Vec::new() };
        let mut parts = self.reading.open(file.try_clone().map_err(unreadable)?, 0, None)?;
        let mut last = 0;
        while let Some(part) = parts.next()?.or_else(|| (last == 0 && found.look.1 == 0).then(Part::empty)) {
            if !(self.skips_first_record && last == 0 && self.reading.has_records()) {
                self.deliver(instance, &current, &parts, &part, Exit::OUT)?;
            }
            (last, current.delimiter) = (part.number, part.delimiter);
        }
        if instance.at.is_wired(self.end_of_data) {
            let end = Part { number: last, offset: found.look.1, ..Part::empty() };
            self.deliver(instance, &current, &parts, &end, self.end_of_data)?;
        }
        Ok(())
    }

    /// A message that is rolled back goes to Failure. An error means that the file has failed.
    fn deliver(&self, instance: &mut Instance, file: &Current, parts: &Parts, part: &Part, exit: Exit) -> Result<()> {
        let has_failure = instance.at.is_wired(Exit::FAILURE);
        let mut process = |fault| {
            let (domain, body) = match exit {
                Exit::OUT => (self.reading.format.domain, self.reading.body(part)),
                _ => (DomainId::BLOB, Some(part.source.clone())),
            };
            let arrival =
                Arrival { domain, options: &parts.options, properties: parts.properties.clone(), body, exit, fault };
            instance.process(arrival, |context, message| {
                file.describe(&mut context.vm.tree, message, part);
                Ok(())
            })
        };
        process(None).or_else(|exception| if has_failure { process(Some(as_own(exception))) } else { Err(exception) })
    }
}

/// Failure takes only a node's own faults, which name no node.
fn as_own(mut exception: Box<Exception>) -> Box<Exception> {
    let mut level = Some(&mut *exception);
    while let Some(current) = level {
        current.node = None;
        level = current.cause.as_deref_mut();
    }
    exception
}

impl Current<'_> {
    fn describe(&self, tree: &mut Tree, message: Assembly, part: &Part) {
        let modified = self.found.look.0.map(|time| Value::GmtTimestamp(DateTime::<Utc>::from(time).naive_utc()));
        let fields: [(&str, Value); _] = [
            ("Directory", (&*self.found.directory.to_string_lossy()).into()),
            ("Name", self.name.as_str().into()),
            ("LastModified", modified.unwrap_or(Value::Null)),
            ("TimeStamp", self.stamp.into()),
            ("Offset", (part.offset as i64).into()),
            ("Record", (part.number as i64).into()),
            ("Delimiter", if self.delimiter.is_empty() { Value::Null } else { self.delimiter.clone().into() }),
            ("IsEmpty", part.source.is_empty().into()),
        ];
        let folder = tree.append_folder(message.local_environment, "File");
        for (name, value) in fields {
            tree.append_value(folder, name, value);
        }
        let folder = tree.append_folder(message.local_environment, "Wildcard");
        tree.append_value(folder, "WildcardMatch", self.wildcard.as_str());
    }
}

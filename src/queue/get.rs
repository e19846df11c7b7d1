//! `esql queue get` and `browse`. A get commits only once what it took has been written.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::time::Duration;

use esql_flow::queue::{Browse, Destination, Get, Header, Message, Property, Selector, Session, hex_id};
use esql_runtime::domain::unwritable;
use serde_json::{Value, json};

use super::{Id, destination, id, seconds};
use crate::failure::Failure;

/// Removing messages holds up the store's other writers, so `--all` commits after this many.
const COMMIT_EVERY: usize = 1000;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    selection: Selection,
    /// Removes every message, and writes a line break after each body
    #[arg(long)]
    all: bool,
    /// Reads the topic NAME through this durable subscription, which the first get makes
    #[arg(long, value_name = "NAME")]
    subscription: Option<String>,
}

#[derive(clap::Args)]
pub struct Selection {
    name: String,
    /// Where to write, in place of standard output
    file: Option<PathBuf>,
    /// Waits for the first message
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    wait: Option<Duration>,
    /// Admits only this message id
    #[arg(long, value_name = "ID", value_parser = id)]
    message_id: Option<Id>,
    /// Admits only this correlation id
    #[arg(long, value_name = "ID", value_parser = id)]
    correlation_id: Option<Id>,
    /// Admits only what a JMS selector does, such as "region = 'EU'"
    #[arg(long, value_name = "TEST", value_parser = Selector::parse)]
    selector: Option<Selector>,
    /// Writes a line of JSON with the message's header before its body
    #[arg(long)]
    headers: bool,
}

pub fn run(session: &mut dyn Session, Arguments { selection, all, subscription }: Arguments) -> Result<(), Failure> {
    let from = destination(&selection.name, subscription.is_some());
    match selection.copy_out(session, &from, Get { subscription, ..selection.request() }, all) {
        Ok(true) => Ok(()),
        Ok(false) => {
            _ = writeln!(io::stderr(), "no message on {}", selection.name);
            Err(Failure::Run)
        }
        Err(Failure::ClosedPipe) => {
            Err(Failure::Usage("the output was closed, so what was last written to it stays on the queue".into()))
        }
        Err(failure) => Err(failure),
    }
}

pub fn browse(session: &mut dyn Session, selection: &Selection) -> Result<(), Failure> {
    let request = Get { browse: Some(Browse::Next), ..selection.request() };
    selection.copy_out(session, &Destination::queue(&selection.name), request, true).map(drop)
}

impl Selection {
    fn request(&self) -> Get {
        Get {
            wait: self.wait.unwrap_or_default(),
            message_id: self.message_id.clone().unwrap_or_default().0,
            correlation_id: self.correlation_id.clone().unwrap_or_default().0,
            selector: self.selector.clone(),
            ..Get::default()
        }
    }

    /// Gives whether there was a message. If not, the file is left as it was.
    fn copy_out(
        &self,
        session: &mut dyn Session,
        from: &Destination,
        request: Get,
        all: bool,
    ) -> Result<bool, Failure> {
        let Some(first) = session.get(from, &request)? else { return Ok(false) };
        let create = |path: &PathBuf| {
            File::create(path).map_err(|error| Failure::Usage(format!("cannot write {}: {error}", path.display())))
        };
        let file = self.file.as_ref().map(create).transpose()?;
        let output: Box<dyn Write> =
            file.as_ref().map_or_else(|| Box::new(io::stdout()) as _, |file| Box::new(file) as _);
        let (mut output, request) = (BufWriter::new(output), Get { wait: Duration::ZERO, ..request });
        let durable = file.as_ref().filter(|file| file.metadata().is_ok_and(|metadata| metadata.is_file()));
        let commit = |session: &mut dyn Session, output: &mut dyn Write| -> Result<(), Failure> {
            output.flush().and_then(|()| durable.map_or(Ok(()), File::sync_all))?;
            Ok(session.commit()?)
        };
        let (mut next, mut count) = (Some(first), 0);
        while let Some(message) = next.take() {
            self.write(&message, &mut output)?;
            if all {
                output.write_all(b"\n")?;
                count += 1;
                if count % COMMIT_EVERY == 0 {
                    commit(session, &mut output)?;
                }
                next = session.get(from, &request)?;
            }
        }
        commit(session, &mut output)?;
        Ok(true)
    }

    fn write(&self, Message { header, body }: &Message, output: &mut impl Write) -> Result<(), Failure> {
        if self.headers {
            writeln!(output, "{}", described(header, body.len()))?;
        }
        let mut is_closed = false;
        let written = body.pieces(0..body.len(), |piece| {
            output
                .write_all(piece)
                .inspect_err(|it| is_closed = it.kind() == io::ErrorKind::BrokenPipe)
                .map_err(unwritable)
        });
        written.map_err(|exception| if is_closed { Failure::ClosedPipe } else { Failure::Usage(exception.text) })
    }
}

fn described(header: &Header, length: u64) -> Value {
    let time = |millis| chrono::DateTime::from_timestamp_millis(millis).map(|time| time.to_rfc3339());
    let value = |property: &Property| match property {
        Property::Boolean(truth) => json!(truth),
        Property::Float(number) => json!(number),
        Property::Double(number) => json!(number),
        Property::Text(text) => json!(text),
        Property::Bytes(bytes) => json!(bytes),
        whole => json!(whole.as_integer()),
    };
    json!({
        "message-id": hex_id(&header.message_id),
        "correlation-id": hex_id(&header.correlation_id),
        "format": header.format,
        "ccsid": header.ccsid,
        "message-type": header.message_type,
        "priority": header.priority,
        "persistent": header.persistent,
        "put-time": time(header.put_time),
        "expires": header.expires.and_then(time),
        "backout-count": header.backout_count,
        "reply-to": header.reply_to.as_ref().map(Destination::name),
        "properties": header.properties.iter().map(|(name, property)| (name, value(property))).collect::<Value>(),
        "length": length,
    })
}

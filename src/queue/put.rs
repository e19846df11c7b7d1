//! `esql queue put`. All the messages of one command are put in one transaction.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::PathBuf;
use std::time::Duration;

use esql_flow::queue::{BodyKind, Destination, Header, Message, Property, Session, now_millis};
use esql_runtime::Bytes;
use esql_runtime::source::Source;

use super::{Id, destination, id, seconds};
use crate::failure::Failure;

#[derive(clap::Args)]
pub struct Arguments {
    name: String,
    file: Option<PathBuf>,
    /// Puts each line that is not blank as a message
    #[arg(long)]
    lines: bool,
    /// Publishes on the topic NAME
    #[arg(long)]
    topic: bool,
    /// 48 hexadecimal digits, or text
    #[arg(long, value_name = "ID", value_parser = id)]
    message_id: Option<Id>,
    /// 48 hexadecimal digits, or text
    #[arg(long, value_name = "ID", value_parser = id)]
    correlation_id: Option<Id>,
    /// Makes it a request, whose reply goes to this queue
    #[arg(long, value_name = "QUEUE")]
    reply_to: Option<String>,
    /// From 0 to 9; the highest goes first
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = clap::value_parser!(u8).range(0..=9))]
    priority: u8,
    /// Discards it if nothing has got it by then
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    expiry: Option<Duration>,
    /// The code page that the body is in
    #[arg(long, value_name = "N", default_value_t = 1208)]
    ccsid: u16,
    /// Marks the body as bytes, not text
    #[arg(long)]
    binary: bool,
    /// A JMS property, or field of MQRFH2.usr; NAME:=VALUE gives a number or a boolean
    #[arg(long = "property", value_name = "NAME=VALUE", value_parser = property)]
    properties: Vec<(String, Property)>,
}

pub fn run(session: &mut dyn Session, arguments: Arguments) -> Result<(), Failure> {
    let (to, header) = (destination(&arguments.name, arguments.topic), arguments.header());
    let unreadable = |error| {
        let name = arguments.file.as_ref().map_or("standard input".into(), |path| path.display().to_string());
        Failure::Usage(format!("cannot read {name}: {error}"))
    };
    let file = arguments.file.as_ref().filter(|path| *path != "-").map(File::open).transpose().map_err(unreadable)?;
    if arguments.lines {
        let input: Box<dyn Read> = file.map_or_else(|| Box::new(io::stdin()) as _, |file| Box::new(file) as _);
        for line in BufReader::new(input).split(b'\n') {
            let line = line.map_err(unreadable)?;
            let line = line.trim_prefix("\u{feff}".as_bytes());
            if !line.trim_ascii().is_empty() {
                let body = Bytes::from(line.trim_suffix(b"\r")).into();
                session.put(&to, Message { header: header.clone(), body })?;
            }
        }
    } else {
        let body = file.map_or_else(|| Source::from_reader(io::stdin()), Source::from_file).map_err(unreadable)?;
        session.put(&to, Message { header, body })?;
    }
    Ok(session.commit()?)
}

impl Arguments {
    fn header(&self) -> Header {
        let datagram = Header::default();
        let millis = |duration: Duration| i64::try_from(duration.as_millis()).unwrap_or(i64::MAX);
        Header {
            message_id: self.message_id.clone().unwrap_or_default().0,
            correlation_id: self.correlation_id.clone().unwrap_or_default().0,
            kind: if self.binary { BodyKind::Bytes } else { BodyKind::Text },
            format: if self.binary { String::new() } else { datagram.format.clone() },
            ccsid: self.ccsid.into(),
            priority: self.priority,
            expires: self.expiry.map(|expiry| now_millis().saturating_add(millis(expiry))),
            reply_to: self.reply_to.as_ref().map(Destination::queue),
            message_type: if self.reply_to.is_some() { Header::REQUEST } else { datagram.message_type },
            properties: self.properties.clone(),
            ..datagram
        }
    }
}

fn property(text: &str) -> Result<(String, Property), String> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    let Some(name) = name.strip_suffix(':') else { return Ok((name.into(), Property::Text(value.into()))) };
    let typed = value.parse().map(Property::Long).or_else(|_| value.parse().map(Property::Double));
    let typed = typed.or_else(|_| value.parse().map(Property::Boolean));
    Ok((name.into(), typed.map_err(|_| "expected a number, true or false after :=")?))
}

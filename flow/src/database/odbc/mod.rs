//! ODBC, which is the way to Db2, Oracle and SQL Server. Every value but a BLOB travels as text.

mod library;

use std::collections::HashMap;

use esql_interp::{DatabaseFault, DatabaseReply, Direction, ExternalRoutine, ExternalType, Rows, Sql, SqlKind};
use esql_runtime::{Type, Value};

use self::library::{Data, Link, Parameter, Results, Statement};
use super::sources::DataSource;
use super::values::{parse, spell};
use super::{CACHED_STATEMENTS, Connection, Faulty, changed};

/// The most characters or bytes that an OUT parameter can bring back.
const OUTPUT_ROOM: usize = 32_000;
/// Longer values are bound as LONG types.
const SHORT: usize = 4000;

pub(super) struct Odbc {
    link: Link,
    statements: HashMap<Box<str>, Statement>,
    /// Even a query may hold locks until the transaction ends.
    is_used: bool,
    has_changes: bool,
    is_broken: bool,
}

pub(super) fn connect(source: &DataSource, address: &str) -> Faulty<Odbc> {
    let mut text = if address.contains('=') { address.trim_end_matches(';').into() } else { attribute("DSN", address) };
    for (key, value) in [("UID", source.settings.user.clone()), ("PWD", source.password()?)] {
        text.extend(value.map(|value| format!(";{}", attribute(key, &value))));
    }
    let link = Link::open(&text)?;
    Ok(Odbc { link, statements: HashMap::new(), is_used: false, has_changes: false, is_broken: false })
}

/// Not every driver reads braces everywhere, so they are written only where they are needed.
fn attribute(key: &str, value: &str) -> String {
    let is_plain = !value.contains([';', '{', '}', '=']) && value.trim() == value;
    if is_plain { format!("{key}={value}") } else { format!("{key}={{{}}}", value.replace('}', "}}")) }
}

impl Connection for Odbc {
    fn execute(&mut self, sql: Sql) -> Faulty<DatabaseReply> {
        self.run(sql.kind, sql.text, &mut sql.values.iter().map(input).collect::<Vec<_>>())
    }

    fn call(&mut self, name: &str, routine: &ExternalRoutine, arguments: &[Value]) -> Faulty<DatabaseReply> {
        let returned = routine.returns.map(|data_type| (Direction::Out, data_type, &Value::Null));
        let declared = routine.parameters.iter().zip(arguments).map(|(it, value)| (it.direction, it.data_type, value));
        let (mut parameters, mut output_types) = (Vec::new(), Vec::new());
        for (direction, data_type, value) in returned.into_iter().chain(declared) {
            let data_type = if let ExternalType::Scalar(scalar) = data_type { scalar } else { Type::Character };
            output_types.extend((direction != Direction::In).then_some((parameters.len(), data_type)));
            parameters.push(parameter(direction, data_type, value));
        }
        let (result, markers) = (returned.map_or("", |_| "? = "), vec!["?"; arguments.len()].join(", "));
        let mut reply = self.run(SqlKind::Passthru, &format!("{{{result}call {name}({markers})}}"), &mut parameters)?;
        let outputs = output_types.into_iter().map(|(place, data_type)| output(&parameters[place], data_type));
        reply.outputs = outputs.collect::<Faulty<_>>()?;
        if returned.is_some() {
            reply.returned = reply.outputs.remove(0);
        }
        Ok(reply)
    }

    fn end(&mut self, commit: bool) -> Faulty {
        self.has_changes = false;
        if std::mem::take(&mut self.is_used) { self.link.end(commit) } else { Ok(()) }
    }

    fn in_transaction(&self) -> bool {
        self.has_changes
    }

    fn is_broken(&mut self) -> bool {
        self.is_broken || self.link.is_dead()
    }
}

impl Odbc {
    /// A statement that fails is prepared afresh the next time.
    fn run(&mut self, kind: SqlKind, sql: &str, parameters: &mut [Parameter]) -> Faulty<DatabaseReply> {
        self.is_used = true;
        let prepared = self.statements.remove_entry(sql).map_or_else(|| Ok((sql.into(), self.link.prepare(sql)?)), Ok);
        let outcome: Faulty<_> = prepared.and_then(|(sql, mut statement): (_, Statement)| {
            let (reply, warning) = statement.execute(parameters, |results| read(kind, results))?;
            if self.statements.len() == CACHED_STATEMENTS {
                self.statements.clear();
            }
            self.statements.insert(sql, statement);
            Ok(DatabaseReply { warning: warning.or(reply.warning), ..reply })
        });
        match &outcome {
            Ok(_) => self.has_changes |= kind != SqlKind::Select,
            // Class 08 is a failed connection. With class 40 the database has rolled the transaction back.
            Err(fault) => self.is_broken |= ["08", "40", "57P"].iter().any(|class| fault.state.starts_with(class)),
        }
        outcome
    }
}

fn read(kind: SqlKind, results: &Results) -> Faulty<DatabaseReply> {
    let mut reply = changed(kind, results.changed_any());
    loop {
        let columns = results.columns()?;
        if !columns.is_empty() {
            let names = columns.iter().map(|(name, _)| name.as_str().into()).collect();
            let mut rows = Rows { columns: names, values: Vec::new() };
            while results.next_row()? {
                for ((_, sql_type), place) in columns.iter().zip(1..) {
                    let data_type = esql_type(*sql_type);
                    let bytes = results.get(place, data_type == Type::Blob)?;
                    rows.values.push(bytes.map_or(Value::Null, |bytes| decode(bytes, data_type)));
                }
            }
            reply.results.push(rows);
        }
        if !results.next_result()? {
            return Ok(reply);
        }
    }
}

/// ODBC's codes for SQL types. The first for each of ESQL's is the one that is bound.
const TYPES: [(Type, &[i16]); 9] = [
    (Type::Boolean, &[-7, 16]),
    (Type::Integer, &[-5, 4, 5, -6]),
    (Type::Float, &[8, 6, 7]),
    (Type::Decimal, &[3, 2, -360]),
    (Type::Blob, &[-3, -2, LONG_BINARY, -98]),
    (Type::Date, &[91, 9]),
    (Type::Time, &[92, 10, -154]),
    (Type::Timestamp, &[93, 11]),
    (Type::Character, &[WIDE_TEXT]),
];
const WIDE_TEXT: i16 = -9;
const LONG_WIDE_TEXT: i16 = -10;
const LONG_BINARY: i16 = -4;

fn esql_type(sql_type: i16) -> Type {
    TYPES.iter().find(|known| known.1.contains(&sql_type)).map_or(Type::Character, |known| known.0)
}

fn decode(bytes: Vec<u8>, data_type: Type) -> Value {
    if data_type == Type::Blob {
        return bytes.into();
    }
    let units: Vec<_> = bytes.as_chunks().0.iter().map(|&unit| u16::from_ne_bytes(unit)).collect();
    parse(&String::from_utf16_lossy(&units), data_type)
}

fn input(value: &Value) -> Parameter {
    parameter(Direction::In, value.data_type().unwrap_or(Type::Character), value)
}

fn parameter(direction: Direction, data_type: Type, value: &Value) -> Parameter {
    let text = match value {
        Value::Null | Value::Blob(_) => String::new(),
        Value::Boolean(truth) => u8::from(*truth).to_string(),
        other => spell(other),
    };
    let room = |used: usize| if direction == Direction::In { used } else { used.max(OUTPUT_ROOM) };
    let (buffer, length, size) = if data_type == Type::Blob {
        let mut bytes = if let Value::Blob(bytes) = value { bytes.to_vec() } else { Vec::new() };
        let used = bytes.len();
        bytes.resize(room(used) + 1, 0);
        (Data::Bytes(bytes), used, room(used))
    } else {
        let mut units: Vec<_> = text.encode_utf16().collect();
        let used = units.len();
        units.resize(room(used) + 1, 0);
        (Data::Text(units), 2 * used, room(used))
    };
    let code = |wanted| TYPES.iter().find(|known| known.0 == wanted).map_or(WIDE_TEXT, |known| known.1[0]);
    let is_long = size > SHORT && direction == Direction::In;
    let (sql_type, size, scale) = match data_type {
        Type::Decimal if direction == Direction::In => {
            let scale = text.split_once('.').map_or(0, |(_, fraction)| fraction.len());
            (code(data_type), text.bytes().filter(u8::is_ascii_digit).count(), scale as i16)
        }
        Type::Timestamp | Type::GmtTimestamp => (code(Type::Timestamp), 26, 6),
        Type::Blob if is_long => (LONG_BINARY, size, 0),
        // ODBC's TIME has no fraction, and the scale of an OUT DECIMAL is not known beforehand.
        Type::Decimal | Type::Time => (WIDE_TEXT, size, 0),
        _ => (if is_long { LONG_WIDE_TEXT } else { code(data_type) }, size, 0),
    };
    let direction = match direction {
        Direction::In => 1,
        Direction::InOut => 2,
        Direction::Out => 4,
    };
    Parameter { direction, sql_type, size: size.max(1), scale, buffer, length: (!value.is_null()).then_some(length) }
}

fn output(parameter: &Parameter, data_type: Type) -> Faulty<Value> {
    let Some(length) = parameter.length else { return Ok(Value::Null) };
    let bytes = match &parameter.buffer {
        Data::Bytes(bytes) => bytes.get(..length).map(<[u8]>::to_vec),
        Data::Text(units) => {
            (length / 2 < units.len()).then(|| units[..length / 2].iter().flat_map(|unit| unit.to_ne_bytes()).collect())
        }
    };
    let too_long = || DatabaseFault::new("22001", format!("an OUT parameter is longer than {OUTPUT_ROOM}"));
    bytes.map(|bytes| decode(bytes, data_type)).ok_or_else(too_long)
}

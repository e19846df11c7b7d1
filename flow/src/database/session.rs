//! One thread's connections, and the transaction on each.
//!
//! A statement is tried again on a new connection only if the old one held no changes. Otherwise the transaction is
//! lost, and the source refuses statements until it is ended, so that half of a message's work is never committed.

use std::sync::Arc;

use esql_interp::{DatabaseAction, DatabaseFault, DatabaseReply, DatabaseRequest, Sql, SqlKind};
use esql_runtime::{Exception, Result};

use super::sources::DataSource;
use super::{Connection, DataSources, Faulty};

/// Dropping one rolls back what is open.
#[derive(Default)]
pub struct Session {
    sources: Arc<DataSources>,
    /// One for each source.
    links: Vec<Link>,
}

#[derive(Default)]
struct Link {
    connection: Option<Box<dyn Connection>>,
    is_lost: bool,
}

impl Session {
    pub fn new(sources: impl Into<Arc<DataSources>>) -> Self {
        let sources = sources.into();
        Self { links: sources.all().iter().map(|_| Link::default()).collect(), sources }
    }

    /// The answer to `Host::database`.
    pub fn execute(&mut self, request: DatabaseRequest) -> Result<DatabaseReply> {
        let done = |()| DatabaseReply::default();
        let reply = match (request.action, self.sources.find(request.source)) {
            (DatabaseAction::Commit, _) => return self.commit().map(done),
            (DatabaseAction::Rollback, _) => {
                self.rollback();
                Ok(done(()))
            }
            (_, None) => return request.unconfigured(),
            (DatabaseAction::Sql(sql), Some(place)) => match ending(sql) {
                Some(commit) => self.links[place].end(commit).map(done),
                None => self.links[place].run(&self.sources.all()[place], |connection| connection.execute(sql)),
            },
            (DatabaseAction::Procedure { name, routine, arguments }, Some(place)) => self.links[place]
                .run(&self.sources.all()[place], |connection| connection.call(name, routine, arguments)),
        };
        reply.map_err(|fault| fault.exception())
    }

    /// Ends a message's transaction: commits if the message succeeded, and otherwise rolls back.
    #[inline]
    pub fn finish<T>(&mut self, outcome: Result<T>) -> Result<T> {
        match outcome {
            Ok(value) if self.links.is_empty() => Ok(value),
            Ok(value) => self.commit().map(|()| value),
            Err(exception) => {
                self.rollback();
                Err(exception)
            }
        }
    }

    /// Commits each source in turn. If one fails, those after it are rolled back.
    pub fn commit(&mut self) -> Result<()> {
        let committed = match self.links.iter().position(|link| link.is_lost) {
            Some(lost) => self.commit_at(lost),
            None => (0..self.links.len()).try_for_each(|place| self.commit_at(place)),
        };
        committed.inspect_err(|_| self.rollback())
    }

    /// Commits one source, as a node whose Transaction is Commit does when it ends.
    pub fn commit_source(&mut self, name: Option<&str>) -> Result<()> {
        self.sources.find(name).map_or(Ok(()), |place| self.commit_at(place))
    }

    /// It cannot fail: a connection that will not roll back is closed, which does the same.
    pub fn rollback(&mut self) {
        self.links.iter_mut().for_each(|link| _ = link.end(false));
    }

    fn commit_at(&mut self, place: usize) -> Result<()> {
        self.links[place].end(true).map_err(|fault| {
            let text = format!("the data source {} did not commit", self.sources.all()[place].name);
            Exception::new(esql_runtime::ExceptionKind::Database, 2323, text).caused_by(fault.exception())
        })
    }
}

/// For a PASSTHRU that ends the transaction, whether it commits.
fn ending(sql: Sql) -> Option<bool> {
    if sql.kind != SqlKind::Passthru {
        return None;
    }
    let mut words = sql.text.split([' ', '\t', '\r', '\n', ';']).filter(|word| !word.is_empty());
    let first = words.next()?;
    let commit = ["ROLLBACK", "COMMIT"].iter().position(|word| word.eq_ignore_ascii_case(first))? == 1;
    words.all(|word| word.eq_ignore_ascii_case("WORK") || word.eq_ignore_ascii_case("TRANSACTION")).then_some(commit)
}

impl Link {
    fn run(
        &mut self,
        source: &DataSource,
        action: impl Fn(&mut dyn Connection) -> Faulty<DatabaseReply>,
    ) -> Faulty<DatabaseReply> {
        if self.is_lost {
            return Err(lost());
        }
        let is_new = self.connection.is_none();
        let connection = match &mut self.connection {
            Some(connection) => connection,
            none => none.insert(source.connect().map_err(|mut fault| {
                fault.text = format!("cannot connect to the data source {}: {}", source.name, fault.text);
                fault
            })?),
        };
        let held_changes = connection.in_transaction();
        let fault = match action(&mut **connection) {
            Ok(reply) => return Ok(reply),
            Err(fault) => fault,
        };
        let is_broken = connection.is_broken();
        self.is_lost = held_changes && (is_broken || !connection.in_transaction());
        if is_broken {
            self.connection = None;
        }
        if is_broken && !held_changes && !is_new { self.run(source, action) } else { Err(fault) }
    }

    fn end(&mut self, commit: bool) -> Faulty {
        let is_lost = std::mem::take(&mut self.is_lost);
        let Some(connection) = &mut self.connection else {
            return if is_lost && commit { Err(lost()) } else { Ok(()) };
        };
        let held_changes = connection.in_transaction();
        match connection.end(commit && !is_lost) {
            Ok(()) if is_lost && commit => Err(lost()),
            Ok(()) => Ok(()),
            Err(fault) => {
                self.connection = None;
                if commit && (held_changes || is_lost) { Err(fault) } else { Ok(()) }
            }
        }
    }
}

fn lost() -> Box<DatabaseFault> {
    DatabaseFault::new("40000", "an earlier error has undone the whole transaction, so it can only be rolled back")
}

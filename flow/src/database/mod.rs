//! Databases. [`DataSources`] says what there is, and threads share it. Each thread has a [`Session`], which connects
//! to a source when a statement first needs it, and keeps the connection.
//!
//! Every change is made in a transaction, which only the session's owner or ESQL's COMMIT commits.

#[cfg(feature = "odbc")]
mod odbc;
mod outlet;
mod postgres;
mod session;
mod sources;
mod sqlite;
mod values;

use esql_interp::{DatabaseFault, DatabaseReply, ExternalRoutine, Sql, SqlKind};
use esql_runtime::Value;

pub use outlet::WithDatabases;
pub use session::Session;
pub use sources::DataSources;

/// How many prepared statements a connection keeps.
const CACHED_STATEMENTS: usize = 256;

type Faulty<T = ()> = Result<T, Box<DatabaseFault>>;

/// A connection of one driver. It begins a transaction when a statement needs one, and a statement that fails undoes
/// only itself.
trait Connection: Send {
    fn execute(&mut self, sql: Sql) -> Faulty<DatabaseReply>;

    fn call(&mut self, name: &str, routine: &ExternalRoutine, arguments: &[Value]) -> Faulty<DatabaseReply>;

    /// Commits or rolls back, if there is anything to.
    fn end(&mut self, commit: bool) -> Faulty;

    /// Whether it may hold changes that are not committed.
    fn in_transaction(&self) -> bool;

    /// Asked after an error.
    fn is_broken(&mut self) -> bool;
}

/// The reply to a statement that gives no rows. As in ODBC, finding nothing to change is a warning.
fn changed(kind: SqlKind, any: bool) -> DatabaseReply {
    let found_none = !any && matches!(kind, SqlKind::Update | SqlKind::Delete);
    DatabaseReply { warning: found_none.then(|| DatabaseFault::new("02000", "no row was found")), ..Default::default() }
}

fn check_markers(markers: usize, values: &[Value]) -> Faulty {
    if markers == values.len() {
        return Ok(());
    }
    Err(DatabaseFault::new("07002", format!("the statement has {markers} ? markers, and {} values", values.len())))
}

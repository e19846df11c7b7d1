//! Stored procedures, which in PostgreSQL may be procedures or functions.
//!
//! As with Oracle, each result set is a `refcursor` after the declared parameters. A function's own rows also count.

use esql_interp::{DatabaseReply, Direction, ExternalRoutine, Rows};
use esql_runtime::Value;
use postgres::types::Type;

use super::{Postgres, Prepared, fault, query};
use crate::database::Faulty;

impl Postgres {
    pub(super) fn call_procedure(
        &mut self,
        name: &str,
        routine: &ExternalRoutine,
        arguments: &[Value],
    ) -> Faulty<DatabaseReply> {
        if routine.returns.is_none() && !self.functions.contains(name) {
            let markers = [vec!["?"; arguments.len()], vec!["NULL"; routine.result_sets]].concat().join(", ");
            match self.prepare(&format!("CALL {name}({markers})"), arguments) {
                Ok(prepared) => return self.run_call(&prepared, routine, arguments),
                // There is no such procedure, or it is a function.
                Err(fault) if matches!(fault.state.as_str(), "42883" | "42809") => {
                    let reply = self.call_function(name, routine, arguments);
                    reply.as_ref().ok().inspect(|_| _ = self.functions.insert(name.to_owned()));
                    return reply.map_err(|other| if other.state == "42809" { fault } else { other });
                }
                Err(fault) => return Err(fault),
            }
        }
        self.call_function(name, routine, arguments)
    }

    fn call_function(&mut self, name: &str, routine: &ExternalRoutine, arguments: &[Value]) -> Faulty<DatabaseReply> {
        let given = arguments.iter().zip(&routine.parameters).filter(|(_, it)| it.direction != Direction::Out);
        let inputs: Vec<_> = given.map(|(value, _)| value.clone()).collect();
        let prepared =
            self.prepare(&format!("SELECT * FROM {name}({})", vec!["?"; inputs.len()].join(", ")), &inputs)?;
        self.run_call(&prepared, routine, &inputs)
    }

    fn run_call(&mut self, call: &Prepared, routine: &ExternalRoutine, values: &[Value]) -> Faulty<DatabaseReply> {
        let is_cursor = || call.statement.columns().iter().map(|column| *column.type_() == Type::REFCURSOR);
        self.guarded(true, |client| {
            let (rows, _) = query(client, call, values)?;
            if routine.result_sets > 0 && !is_cursor().any(|is| is) {
                return Ok(rows.into());
            }
            let mut reply = DatabaseReply::default();
            for (value, is_cursor) in rows.values.into_iter().zip(is_cursor().cycle()) {
                match (is_cursor, value) {
                    (true, Value::Character(cursor)) => {
                        let cursor = cursor.replace('"', "\"\"");
                        let fetch = client.prepare(&format!("FETCH ALL FROM \"{cursor}\"")).map_err(fault)?;
                        reply.results.push(query(client, &Prepared::new(fetch, Vec::new()), &[])?.0);
                        client.batch_execute(&format!("CLOSE \"{cursor}\"")).map_err(fault)?;
                    }
                    (true, _) => reply.results.push(Rows::default()),
                    (false, value) => reply.outputs.push(value),
                }
            }
            if routine.returns.is_some() && !reply.outputs.is_empty() {
                reply.returned = reply.outputs.remove(0);
            }
            Ok(reply)
        })
    }
}

//! The broker properties that are the same for every flow of a process.

use esql_interp::DatabaseErrors;
use esql_runtime::Value;

pub const NAME: &str = "integration_server";
pub const EXECUTION_GROUP: &str = "esql";

/// As `property`, for a node that has these database settings.
pub fn node_property(name: &str, data_source: Option<&str>, errors: DatabaseErrors) -> Value {
    match name {
        "DataSource" => data_source.into(),
        "ThrowExceptionOnDatabaseError" => errors.throw.into(),
        "TreatWarningsAsErrors" => errors.warnings_are_errors.into(),
        _ => property(name),
    }
}

pub fn property(name: &str) -> Value {
    match name {
        "BrokerName" => NAME.into(),
        "ExecutionGroupLabel" | "ExecutionGroupName" => EXECUTION_GROUP.into(),
        // The release whose behaviour we follow.
        "BrokerVersion" => "13000".into(),
        "BrokerUserId" => std::env::var(if cfg!(windows) { "USERNAME" } else { "USER" }).ok().into(),
        "Family" => if cfg!(windows) { "WINDOWS" } else { "UNIX" }.into(),
        "ProcessId" => i64::from(std::process::id()).into(),
        "WorkPath" => std::env::current_dir().ok().map(|folder| folder.display().to_string()).into(),
        "AdditionalInstances" | "CommitInterval" => Value::Integer(0),
        "CommitCount" => Value::Integer(1),
        "CoordinatedTransaction" | "TreatWarningsAsErrors" => false.into(),
        "ThrowExceptionOnDatabaseError" => true.into(),
        _ => Value::Null,
    }
}

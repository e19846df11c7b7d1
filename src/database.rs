//! The options that say which databases ESQL reaches.

use std::path::PathBuf;
use std::sync::Arc;

use esql_flow::SingleNode;
use esql_flow::database::DataSources;
use esql_flow::settings::Settings;
use esql_interp::DatabaseErrors;

use crate::failure::Failure;

#[derive(clap::Args)]
#[command(next_help_heading = "Databases")]
pub struct DatabaseOptions {
    /// The settings file, which defines the data sources [default: ./esql.toml]
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// The node's data source [default: the settings' default, or their only one]
    #[arg(long, value_name = "NAME")]
    data_source: Option<String>,
    /// Lets a database error only set SQLSTATE and its kin
    #[arg(long)]
    no_throw_on_database_error: bool,
    /// Makes a database's warnings, such as an UPDATE of no rows, errors
    #[arg(long)]
    treat_warnings_as_errors: bool,
}

impl DatabaseOptions {
    /// Reads the settings, and gives the node its own. Nothing is connected yet.
    pub fn apply(&self, node: &mut SingleNode) -> Result<Arc<DataSources>, Failure> {
        let settings = Settings::load(self.config.as_deref()).map_err(Failure::Usage)?;
        let sources = DataSources::new(&settings).map_err(Failure::Usage)?;
        node.data_source = sources.resolve(self.data_source.as_deref()).map(str::to_owned);
        if let (Some(name), None) = (&self.data_source, &node.data_source) {
            return Err(Failure::Usage(format!("--data-source {name}: the settings have no [databases.{name}]")));
        }
        node.database_errors = DatabaseErrors {
            throw: !self.no_throw_on_database_error,
            warnings_are_errors: self.treat_warnings_as_errors,
        };
        Ok(sources.into())
    }
}

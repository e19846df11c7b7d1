//! The options that say which databases and Java classes ESQL reaches.

use std::path::PathBuf;
use std::sync::Arc;

use esql_flow::database::{DataSources, Session};
use esql_flow::java::Java;
use esql_flow::settings::Settings;
use esql_interp::DatabaseErrors;
use esql_repl::Shell;

use crate::failure::Failure;

#[derive(clap::Args)]
pub struct DatabaseOptions {
    /// The settings file, which defines the data sources and the Java class path [default: ./esql.toml]
    #[arg(help_heading = "Databases", long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// The node's data source [default: the settings' default, or their only one]
    #[arg(help_heading = "Databases", long, value_name = "NAME")]
    data_source: Option<String>,
    /// Lets a database error only set SQLSTATE and its kin
    #[arg(help_heading = "Databases", long)]
    no_throw_on_database_error: bool,
    /// Makes a database's warnings, such as an UPDATE of no rows, errors
    #[arg(help_heading = "Databases", long)]
    treat_warnings_as_errors: bool,
}

pub struct Outside {
    pub sources: Arc<DataSources>,
    /// The node's own.
    pub data_source: Option<String>,
    pub java: Arc<Java>,
}

impl DatabaseOptions {
    /// `projects` may hold jars. Nothing is connected or loaded yet.
    pub fn open(&self, projects: &[PathBuf]) -> Result<Outside, Failure> {
        let settings = Settings::load(self.config.as_deref()).map_err(Failure::Usage)?;
        let sources = DataSources::new(&settings).map_err(Failure::Usage)?;
        let own = sources.resolve(self.data_source.as_deref()).map(str::to_owned);
        if let (Some(name), None) = (&self.data_source, &own) {
            return Err(Failure::Usage(format!("--data-source {name}: the settings have no [databases.{name}]")));
        }
        Ok(Outside { sources: sources.into(), data_source: own, java: Java::new(&settings).with_sources(projects) })
    }

    pub fn errors(&self) -> DatabaseErrors {
        DatabaseErrors { throw: !self.no_throw_on_database_error, warnings_are_errors: self.treat_warnings_as_errors }
    }

    pub fn give_to(&self, shell: &mut Shell, projects: &[PathBuf]) -> Result<(), Failure> {
        let Outside { sources, data_source, java } = self.open(projects)?;
        shell.use_databases(Session::new(sources), data_source, self.errors());
        shell.use_java(java);
        Ok(())
    }
}

//! The data sources, by name. Nothing is opened, and no secret is read, until a session connects.

use std::path::{Path, PathBuf};

use esql_interp::DatabaseFault;

use super::{Connection, Faulty, postgres, sqlite};
use crate::settings::{DataSourceSettings, Secret, Settings};

#[derive(Default)]
pub struct DataSources {
    sources: Vec<DataSource>,
    default: Option<usize>,
    /// Whether the default also answers to every name.
    is_fixture: bool,
}

pub(super) struct DataSource {
    pub name: String,
    pub settings: DataSourceSettings,
    pub folder: PathBuf,
    driver: Driver,
}

enum Driver {
    Sqlite(sqlite::Store),
    Postgres(Secret),
    Odbc(Secret),
}

impl DataSources {
    pub fn new(settings: &Settings) -> Result<Self, String> {
        let source = |(name, source): (&String, _)| {
            DataSource::new(name, source, &settings.folder).map_err(|error| format!("[databases.{name}] {error}"))
        };
        let sources: Vec<_> = settings.databases.iter().map(source).collect::<Result<_, _>>()?;
        let mut defaults = (0..sources.len()).filter(|&place| sources[place].settings.default || sources.len() == 1);
        match (defaults.next(), defaults.next()) {
            (Some(a), Some(b)) => {
                Err(format!("the data sources {} and {} are both the default", sources[a].name, sources[b].name))
            }
            (default, _) => Ok(Self { sources, default, is_fixture: false }),
        }
    }

    /// A new SQLite database in memory, set up by `sql`, that stands for every data source.
    pub fn fixture(sql: &str) -> Result<Self, String> {
        let store = sqlite::Store::new(None, Vec::new());
        store.set_up(|| Ok(sql.to_owned())).map_err(|fault| fault.text)?;
        let (settings, folder) = Default::default();
        let source = DataSource { name: "fixture".into(), settings, folder, driver: Driver::Sqlite(store) };
        Ok(Self { sources: vec![source], default: Some(0), is_fixture: true })
    }

    /// The name of the source that `name` stands for, if there is one. `None` asks for the default.
    pub fn resolve(&self, name: Option<&str>) -> Option<&str> {
        self.find(name).map(|place| self.sources[place].name.as_str())
    }

    /// As in ODBC, a name's case does not matter.
    pub(super) fn find(&self, name: Option<&str>) -> Option<usize> {
        let Some(name) = name.filter(|_| !self.is_fixture) else { return self.default };
        let position = |same: fn(&str, &str) -> bool| self.sources.iter().position(|source| same(&source.name, name));
        position(|a, b| a == b).or_else(|| position(str::eq_ignore_ascii_case))
    }

    pub(super) fn all(&self) -> &[DataSource] {
        &self.sources
    }
}

impl DataSource {
    fn new(name: &str, settings: &DataSourceSettings, folder: &Path) -> Result<Self, &'static str> {
        let driver = match (&settings.sqlite, &settings.postgres, &settings.odbc) {
            (file, None, None) => {
                let file = file.clone().unwrap_or_else(|| format!("{name}.db").into());
                let file = (file != Path::new(":memory:")).then(|| folder.join(file));
                Driver::Sqlite(sqlite::Store::new(file, settings.schemas.clone()))
            }
            (None, Some(address), None) => Driver::Postgres(address.clone()),
            (None, None, Some(address)) => Driver::Odbc(address.clone()),
            _ => return Err("takes only one of sqlite, postgres and odbc"),
        };
        let is_sqlite = matches!(driver, Driver::Sqlite(_));
        if !is_sqlite && (settings.setup.is_some() || !settings.schemas.is_empty()) {
            return Err("has setup or schemas, which are only for sqlite");
        }
        if is_sqlite && (settings.user.is_some() || settings.password.is_some()) {
            return Err("has a user or a password, so it needs postgres or odbc");
        }
        if settings.ca_file.is_some() && !matches!(driver, Driver::Postgres(_)) {
            return Err("has ca-file, which is only for postgres");
        }
        Ok(Self { name: name.to_owned(), settings: settings.clone(), folder: folder.to_owned(), driver })
    }

    pub fn connect(&self) -> Faulty<Box<dyn Connection>> {
        match &self.driver {
            Driver::Sqlite(store) => {
                let read = |file: &PathBuf| self.reveal(&Secret::File { file: file.clone() });
                store.set_up(|| self.settings.setup.as_ref().map_or(Ok(String::new()), read))?;
                Ok(Box::new(store.connect()?))
            }
            Driver::Postgres(address) => Ok(Box::new(postgres::connect(self, &self.reveal(address)?)?)),
            #[cfg(feature = "odbc")]
            Driver::Odbc(address) => Ok(Box::new(super::odbc::connect(self, &self.reveal(address)?)?)),
            #[cfg(not(feature = "odbc"))]
            Driver::Odbc(_address) => Err(DatabaseFault::new(
                "IM003",
                "this esql was built without ODBC; build it with `--features odbc`, and install unixODBC and a driver",
            )),
        }
    }

    pub fn password(&self) -> Faulty<Option<String>> {
        self.settings.password.as_ref().map(|password| self.reveal(password)).transpose()
    }

    fn reveal(&self, secret: &Secret) -> Faulty<String> {
        secret.reveal(&self.folder).map_err(|error| DatabaseFault::new("08001", error))
    }
}

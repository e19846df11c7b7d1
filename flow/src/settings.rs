//! The settings in `esql.toml`. Each section is a field of [`Settings`], and a key that nothing reads is refused.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr};
use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use serde::Deserialize;

pub const DEFAULT_FILE: &str = "esql.toml";
/// The folder for what must outlast a process, where `--data` is not given.
pub const DEFAULT_DATA: &str = "esql-data";

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Settings {
    /// The folder of the file, from which its relative paths start.
    #[serde(skip)]
    pub folder: PathBuf,
    /// `[databases.NAME]`
    pub databases: BTreeMap<String, DataSourceSettings>,
    /// `[queues.NAME]`
    pub queues: BTreeMap<String, crate::queue::QueueSettings>,
    /// `[queue-managers.NAME]`
    pub queue_managers: BTreeMap<String, crate::queue::QueueManagerSettings>,
    /// `[http]`
    pub http: crate::http::HttpSettings,
    /// `[admin]`, which switches on statistics, the administration API and the page.
    pub admin: Option<AdminSettings>,
    /// `[files]`
    pub files: crate::nodes::file::FileSettings,
    /// `[urls]`: `"https://as.flows.name.it" = "http://127.0.0.1:8080"`
    pub urls: BTreeMap<String, String>,
    /// `[directories]`: `'C:\in' = "in"`
    pub directories: BTreeMap<String, PathBuf>,
    /// `[jms.NAME]`
    pub jms: BTreeMap<String, crate::queue::jms::JmsSettings>,
    /// `[kafka.NAME]`
    pub kafka: BTreeMap<String, crate::nodes::kafka::KafkaSettings>,
    /// `[java]`
    pub java: crate::java::JavaSettings,
    /// `[overrides]`: `"Flow#Node.property" = value`
    pub overrides: BTreeMap<String, Scalar>,
    /// `[variables]`: the values of EXTERNAL variables, for flows that give them none.
    pub variables: BTreeMap<String, Variable>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct DataSourceSettings {
    /// An SQLite file, or `:memory:`.
    pub sqlite: Option<PathBuf>,
    /// A PostgreSQL URL or connection string.
    pub postgres: Option<Secret>,
    /// The name of an ODBC data source, or a connection string.
    pub odbc: Option<Secret>,
    pub user: Option<String>,
    pub password: Option<Secret>,
    /// For SQLite, a file of SQL that is run before the first statement.
    pub setup: Option<PathBuf>,
    /// For SQLite, the schemas. Each is a file beside the main one.
    pub schemas: Vec<String>,
    /// For PostgreSQL, the certificates to trust in place of the system's.
    pub ca_file: Option<PathBuf>,
    /// Whether it serves the nodes that name no data source. An only source does anyway.
    pub default: bool,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AdminSettings {
    pub address: IpAddr,
    pub port: u16,
    /// With the certificate of `[http]`.
    pub https: bool,
    /// Without one, a token is made up and kept in the data folder.
    pub token: Option<Secret>,
}

impl Default for AdminSettings {
    fn default() -> Self {
        Self { address: Ipv4Addr::LOCALHOST.into(), port: 7600, https: false, token: None }
    }
}

impl Settings {
    /// Reads the file given by `--config`, or else `./esql.toml` if there is one.
    pub fn load(file: Option<&Path>) -> Result<Self, String> {
        let path = file.unwrap_or(Path::new(DEFAULT_FILE));
        match fs::read_to_string(path) {
            Ok(text) => Self::parse(&text, path),
            Err(error) if file.is_none() && error.kind() == io::ErrorKind::NotFound => Ok(Self::default()),
            Err(error) => Err(format!("cannot read {}: {error}", path.display())),
        }
    }

    /// `text` is the content of the file at `path`.
    pub fn parse(text: &str, path: &Path) -> Result<Self, String> {
        let settings: Self =
            parse_toml(text).map_err(|(line, reason)| format!("{}:{line}: {reason}", path.display()))?;
        Ok(Self { folder: path.parent().unwrap_or(Path::new("")).to_owned(), ..settings })
    }
}

/// The name of the section that stands for a node's policy, such as `{Policies}:QM1`.
pub(crate) fn section_of_policy(policy: &str) -> &str {
    policy.rsplit([':', '/']).next().unwrap_or_default()
}

/// An error is a line and a reason. The parser's own report quotes the line, which may hold a password.
pub(crate) fn parse_toml<T: serde::de::DeserializeOwned>(text: &str) -> Result<T, (usize, String)> {
    toml::from_str(text).map_err(|error| {
        let before = &text.as_bytes()[..error.span().map_or(0, |span| span.start)];
        (memchr::memchr_iter(b'\n', before).count() + 1, error.message().to_owned())
    })
}

/// Text, a number or a boolean, as the text that a property of a flow holds.
#[derive(Clone, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct Scalar(pub String);

impl TryFrom<toml::Value> for Scalar {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        Ok(Self(match value {
            toml::Value::String(text) => text,
            toml::Value::Integer(number) => number.to_string(),
            toml::Value::Float(number) => number.to_string(),
            toml::Value::Boolean(truth) => truth.to_string(),
            _ => return Err("expected text, a number or a boolean"),
        }))
    }
}

impl fmt::Debug for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("<value>")
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = r#"expected a value, { env = "NAME" } or { file = "path" }"#)]
pub enum Variable {
    Plain(Scalar),
    Secret(Secret),
}

impl Variable {
    pub fn reveal(&self, folder: &Path) -> Result<String, String> {
        match self {
            Self::Plain(value) => Ok(value.0.clone()),
            Self::Secret(secret) => secret.reveal(folder),
        }
    }
}

/// `{ env = "NAME" }`, `{ file = "path" }`, or the text itself. It is read when it is needed, and never shown.
#[derive(Clone, Deserialize)]
#[serde(untagged, deny_unknown_fields, expecting = r#"expected text, { env = "NAME" } or { file = "path" }"#)]
pub enum Secret {
    Text(String),
    Environment { env: String },
    File { file: PathBuf },
}

impl Secret {
    /// `folder` is [`Settings::folder`]. A file's last line break is no part of the secret.
    pub fn reveal(&self, folder: &Path) -> Result<String, String> {
        match self {
            Self::Text(text) => Ok(text.clone()),
            Self::Environment { env } => {
                std::env::var(env).map_err(|_| format!("the environment variable {env} is not set, or is not text"))
            }
            Self::File { file } => fs::read_to_string(folder.join(file))
                .map(|text| text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']).to_owned())
                .map_err(|error| format!("cannot read {}: {error}", folder.join(file).display())),
        }
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("<secret>")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Settings, String> {
        Settings::parse(text, Path::new("conf/esql.toml"))
    }

    #[test]
    fn an_unknown_key_is_refused_with_its_line_and_not_its_value() {
        let error = parse("\u{feff}[databases.A]\r\npasword = 'hunter2'\r\n").unwrap_err();
        assert!(error.starts_with("conf/esql.toml:2: unknown field `pasword`"), "{error}");
        assert!(!error.contains("hunter2"));
    }

    #[test]
    fn a_secret_is_never_shown() {
        let settings = parse("[databases.A]\npassword = 'hunter2'").unwrap();
        assert!(!format!("{settings:?}").contains("hunter2"));
        assert_eq!(settings.databases["A"].password.as_ref().unwrap().reveal(&settings.folder).unwrap(), "hunter2");
    }

    #[test]
    fn a_secret_comes_from_the_environment_or_says_what_is_missing() {
        let reveal = |env: &str| Secret::Environment { env: env.into() }.reveal(Path::new(""));
        assert_eq!(reveal("CARGO_PKG_NAME").unwrap(), "esql-flow");
        assert!(reveal("ESQL_UNSET").unwrap_err().contains("ESQL_UNSET is not set"));
    }
}

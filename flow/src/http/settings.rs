//! The `[http]` section of `esql.toml`.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr};
use std::num::{NonZeroU32, NonZeroU64};
use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct HttpSettings {
    pub address: IpAddr,
    pub port: u16,
    pub https_port: u16,
    /// The HTTPS listener's chain of certificates and its key, as PEM.
    pub certificate: Option<PathBuf>,
    pub key: Option<PathBuf>,
    /// If set, a caller of the HTTPS listener must show a certificate that one of these has signed.
    pub client_ca_file: Option<PathBuf>,
    /// The certificates that request nodes trust in place of the system's.
    pub ca_file: Option<PathBuf>,
    /// What request nodes show to a server, by their `keyAlias`.
    pub identities: BTreeMap<String, Identity>,
    /// Of a request that is received, and of the response to one that is sent.
    pub max_body_bytes: NonZeroU32,
    pub max_connections: NonZeroU32,
    /// How long a caller may take over a request's headers, over its body, or over reading any of the reply.
    pub transfer_seconds: NonZeroU64,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Identity {
    pub certificate: PathBuf,
    pub key: PathBuf,
}

impl Default for HttpSettings {
    fn default() -> Self {
        Self {
            address: Ipv4Addr::LOCALHOST.into(),
            port: 7800,
            https_port: 7843,
            certificate: None,
            key: None,
            client_ca_file: None,
            ca_file: None,
            identities: BTreeMap::new(),
            max_body_bytes: const { NonZeroU32::new(100 << 20).unwrap() },
            max_connections: const { NonZeroU32::new(4096).unwrap() },
            transfer_seconds: const { NonZeroU64::new(60).unwrap() },
        }
    }
}

impl HttpSettings {
    pub fn transfer_time(&self) -> Duration {
        Duration::from_secs(self.transfer_seconds.get().min(u32::MAX.into()))
    }
}

//! Connecting. Unless `sslmode` says otherwise, a server on another machine must show a certificate that we trust.

use std::net::IpAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use esql_interp::DatabaseFault;
use postgres::config::{Host, SslMode};
use postgres::{Config, NoTls};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::{Postgres, Transaction, fault, is_warning, server_fault};
use crate::database::Faulty;
use crate::database::sources::DataSource;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

pub(in crate::database) fn connect(source: &DataSource, address: &str) -> Faulty<Postgres> {
    // The client knows only `require`, which here checks all that `verify-full` does.
    let mut config: Config = address.replace("sslmode=verify-full", "sslmode=require").parse().map_err(fault)?;
    source.settings.user.as_ref().map(|user| config.user(user));
    source.password()?.map(|password| config.password(password));
    if config.get_connect_timeout().is_none() {
        config.connect_timeout(CONNECT_TIMEOUT);
    }
    let warning = Arc::<Mutex<_>>::default();
    let latest = warning.clone();
    config.notice_callback(move |notice| {
        if is_warning(&notice) {
            *crate::locked(&latest) = Some(server_fault(&notice));
        }
    });
    let is_local = config.get_hosts().iter().all(is_local) && config.get_hostaddrs().iter().all(IpAddr::is_loopback);
    let client = match config.get_ssl_mode() {
        SslMode::Disable => config.connect(NoTls),
        SslMode::Prefer if is_local && source.settings.ca_file.is_none() => config.connect(NoTls),
        _ => config.ssl_mode(SslMode::Require).connect(tls(source).map_err(|text| DatabaseFault::new("08001", text))?),
    };
    Ok(Postgres {
        client: client.map_err(fault)?,
        statements: Default::default(),
        statement_count: 0,
        functions: Default::default(),
        transaction: Transaction::Closed,
        warning,
        is_broken: false,
    })
}

fn is_local(host: &Host) -> bool {
    match host {
        Host::Tcp(name) => name == "localhost" || name.parse().is_ok_and(|address: IpAddr| address.is_loopback()),
        #[cfg(unix)]
        Host::Unix(_) => true,
    }
}

fn tls(source: &DataSource) -> Result<MakeRustlsConnect, String> {
    let mut roots = rustls::RootCertStore::empty();
    roots.add_parsable_certificates(match &source.settings.ca_file {
        Some(file) => CertificateDer::pem_file_iter(source.folder.join(file))
            .and_then(Iterator::collect)
            .map_err(|error| format!("cannot read {}: {error}", file.display()))?,
        None => rustls_native_certs::load_native_certs().certs,
    });
    let builder = rustls::ClientConfig::builder_with_provider(crate::crypto_provider().into());
    let builder = builder.with_safe_default_protocol_versions().map_err(|error| error.to_string())?;
    Ok(MakeRustlsConnect::new(builder.with_root_certificates(roots).with_no_client_auth()))
}

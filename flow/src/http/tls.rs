//! TLS for both sides, from the PEM files that `[http]` names. Nothing switches verification off.

use std::path::Path;
use std::sync::Arc;

use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use tokio_rustls::TlsAcceptor;
use ureq::tls::{Certificate, ClientCert, PrivateKey, RootCerts, TlsConfig};

use crate::crypto_provider;
use crate::settings::Settings;

pub fn acceptor(settings: &Settings) -> Result<TlsAcceptor, String> {
    let (http, provider) = (&settings.http, Arc::new(crypto_provider()));
    let files = http.certificate.as_ref().zip(http.key.as_ref());
    let (certificate, key) = files.ok_or("HTTPS needs a certificate and a key, under [http] in esql.toml")?;
    let identity = identity(&settings.folder.join(certificate), &settings.folder.join(key))?;
    let callers = match &http.client_ca_file {
        Some(file) => {
            let (file, mut roots) = (settings.folder.join(file), rustls::RootCertStore::empty());
            roots.add_parsable_certificates(certificates(&file)?);
            WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone()).build().map_err(about(&file))?
        }
        None => WebPkiClientVerifier::no_client_auth(),
    };
    let builder = rustls::ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let builder = builder.map_err(|error| error.to_string())?.with_client_cert_verifier(callers);
    Ok(Arc::new(builder.with_cert_resolver(Arc::new(SingleCertAndKey::from(identity)))).into())
}

/// `alias` is one of `[http.identities]`.
pub fn connector(settings: &Settings, provider: CryptoProvider, alias: Option<&str>) -> Result<TlsConfig, String> {
    let converted = |chain: &[CertificateDer]| -> Vec<_> {
        chain.iter().map(|certificate| Certificate::from_der(certificate).to_owned()).collect()
    };
    let roots = match &settings.http.ca_file {
        Some(file) => certificates(&settings.folder.join(file))?,
        None => rustls_native_certs::load_native_certs().certs,
    };
    let shown = alias.map(|alias| {
        let files = settings.http.identities.get(alias);
        let files = files.ok_or(format!("the keyAlias {alias} needs [http.identities.{alias}] in esql.toml"))?;
        let key = settings.folder.join(&files.key);
        let chain = identity(&settings.folder.join(&files.certificate), &key)?.cert;
        let key = PrivateKey::from_pem(&std::fs::read(&key).map_err(about(&key))?).map_err(about(&key))?;
        Ok::<_, String>(ClientCert::new_with_certs(&converted(&chain), key))
    });
    let builder = TlsConfig::builder().unversioned_rustls_crypto_provider(provider.into());
    Ok(builder.root_certs(RootCerts::new_with_certs(&converted(&roots))).client_cert(shown.transpose()?).build())
}

/// Checks that the key is the certificate's.
fn identity(certificate: &Path, key: &Path) -> Result<CertifiedKey, String> {
    let (chain, private) = (certificates(certificate)?, PrivateKeyDer::from_pem_file(key).map_err(about(key))?);
    CertifiedKey::from_der(chain, private, &crypto_provider()).map_err(about(key))
}

fn certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    let found: Vec<_> = CertificateDer::pem_file_iter(file).and_then(Iterator::collect).map_err(about(file))?;
    if found.is_empty() { Err(about(file)("it holds no PEM certificate")) } else { Ok(found) }
}

fn about<E: std::fmt::Display>(file: &Path) -> impl Fn(E) -> String {
    move |error| format!("cannot use {}: {error}", file.display())
}

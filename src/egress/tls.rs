//! Which certificate authorities are trusted, and what a TLS failure is called.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, ensure};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{CertificateError, ClientConfig, InvalidMessage, RootCertStore};

use super::error::{Error, Server};

pub struct Authorities(RootCertStore);

impl Authorities {
    /// The public roots are compiled in, because the daemon's image holds only the binary.
    pub fn public() -> Authorities {
        Authorities(RootCertStore {
            roots: webpki_roots::TLS_SERVER_ROOTS.to_vec(),
        })
    }

    pub fn add_pem_file(&mut self, file: &Path) -> Result<()> {
        let before = self.0.len();
        for certificate in CertificateDer::pem_file_iter(file)? {
            self.0.add(certificate?)?;
        }
        ensure!(self.0.len() > before, "it holds no PEM certificate");
        Ok(())
    }

    pub(super) fn client_config(self) -> Result<ClientConfig> {
        #[allow(
            deprecated,
            reason = "ring lacks post-quantum key exchange, but is what the Kubernetes client uses"
        )]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        Ok(ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .with_root_certificates(self.0)
            .with_no_client_auth())
    }
}

/// The library's messages are not used, because some of them include the current time.
pub(super) fn explain(server: Server, error: &rustls::Error) -> Error {
    use CertificateError::*;
    use rustls::Error::InvalidCertificate;
    match error {
        rustls::Error::InvalidMessage(InvalidMessage::InvalidContentType) => Error::NoTls(server),
        InvalidCertificate(UnknownIssuer) => Error::UnknownAuthority(server),
        InvalidCertificate(problem) => {
            let problem = match problem {
                Expired | ExpiredContext { .. } => "its certificate has expired",
                NotValidYet | NotValidYetContext { .. } => "its certificate is not valid yet",
                NotValidForName | NotValidForNameContext { .. } => {
                    "its certificate is for another name"
                }
                _ => "its certificate is not a valid server certificate",
            };
            Error::Tls(server, problem)
        }
        _ => Error::Tls(server, "the handshake was refused or the stream is corrupt"),
    }
}

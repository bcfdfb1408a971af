//! Whom to trust, and what to say when TLS fails.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{CertificateError, ClientConfig, InvalidMessage, RootCertStore};

use super::error::{Error, Server};

/// The public roots are compiled in because the daemon's image has no files but the binary.
pub(super) fn config(authorities: &[PathBuf]) -> Result<ClientConfig> {
    let mut roots = RootCertStore {
        roots: webpki_roots::TLS_SERVER_ROOTS.to_vec(),
    };
    for file in authorities {
        trust(&mut roots, file)
            .with_context(|| format!("cannot use --registry-ca {}", file.display()))?;
    }
    #[allow(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but is what the Kubernetes client uses"
    )]
    let builder =
        ClientConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
    Ok(builder
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots)
        .with_no_client_auth())
}

fn trust(roots: &mut RootCertStore, file: &Path) -> Result<()> {
    let before = roots.len();
    for certificate in CertificateDer::pem_file_iter(file)? {
        roots.add(certificate?)?;
    }
    ensure!(roots.len() > before, "it holds no PEM certificate");
    Ok(())
}

/// The library's own words are not used, since some of them include the present time.
pub(super) fn explain(server: Server, error: &rustls::Error) -> Error {
    use CertificateError::*;
    let problem = match error {
        rustls::Error::InvalidMessage(InvalidMessage::InvalidContentType) => {
            return Error::NoTls(server);
        }
        rustls::Error::InvalidCertificate(problem) => match problem {
            UnknownIssuer => return Error::UnknownAuthority(server),
            Expired | ExpiredContext { .. } => "its certificate has expired",
            NotValidYet | NotValidYetContext { .. } => "its certificate is not valid yet",
            NotValidForName | NotValidForNameContext { .. } => {
                "its certificate is for another name"
            }
            _ => "its certificate is not a valid server certificate",
        },
        _ => "the handshake was refused or the stream is corrupt",
    };
    Error::Tls(server, problem)
}

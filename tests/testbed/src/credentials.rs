//! The keys and certificates of one cluster.

use std::fs;
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};

use anyhow::Result;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair, KeyUsagePurpose,
};

/// The name under which the API server calls aggregated API servers.
pub(crate) const FRONT_PROXY_USER: &str = "front-proxy-client";

pub(crate) struct Identity {
    pub(crate) certificate: PathBuf,
    pub(crate) key: PathBuf,
}

pub(crate) struct Credentials {
    pub(crate) ca: PathBuf,
    /// Serves for both the API server and the kubelet, which share their addresses.
    pub(crate) server: Identity,
    pub(crate) admin: Identity,
    /// A separate authority, so that ordinary client certificates cannot assert other users.
    pub(crate) front_proxy_ca: PathBuf,
    pub(crate) front_proxy: Identity,
    pub(crate) token_signing_key: PathBuf,
    pub(crate) token_public_key: PathBuf,
}

impl Credentials {
    pub(crate) fn generate(dir: &Path, addresses: &[Ipv4Addr]) -> Result<Self> {
        fs::create_dir_all(dir)?;
        let ca = Authority::new(dir, "ca")?;
        let front_proxy_ca = Authority::new(dir, "front-proxy-ca")?;

        let mut hosts = vec!["localhost".to_owned(), "kubernetes.default.svc".to_owned()];
        hosts.extend(addresses.iter().map(Ipv4Addr::to_string));
        let mut server = CertificateParams::new(hosts)?;
        server.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];

        let mut admin = client();
        admin
            .distinguished_name
            .push(DnType::OrganizationName, "system:masters");

        let token_key = KeyPair::generate()?;
        Ok(Self {
            server: ca.issue(dir, "server", server)?,
            admin: ca.issue(dir, "admin", admin)?,
            front_proxy: front_proxy_ca.issue(dir, FRONT_PROXY_USER, client())?,
            ca: ca.certificate,
            front_proxy_ca: front_proxy_ca.certificate,
            token_signing_key: save(dir, "tokens.key", token_key.serialize_pem())?,
            token_public_key: save(dir, "tokens.pub", token_key.public_key_pem())?,
        })
    }
}

struct Authority {
    issuer: CertifiedIssuer<'static, KeyPair>,
    certificate: PathBuf,
}

impl Authority {
    fn new(dir: &Path, name: &str) -> Result<Self> {
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, name);
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let issuer = CertifiedIssuer::self_signed(params, KeyPair::generate()?)?;
        let certificate = save(dir, &format!("{name}.crt"), issuer.pem())?;
        Ok(Self {
            issuer,
            certificate,
        })
    }

    fn issue(&self, dir: &Path, name: &str, mut params: CertificateParams) -> Result<Identity> {
        params.distinguished_name.push(DnType::CommonName, name);
        params.use_authority_key_identifier_extension = true;
        let key = KeyPair::generate()?;
        let certificate = params.signed_by(&key, &self.issuer)?;
        Ok(Identity {
            certificate: save(dir, &format!("{name}.crt"), certificate.pem())?,
            key: save(dir, &format!("{name}.key"), key.serialize_pem())?,
        })
    }
}

fn client() -> CertificateParams {
    let mut params = CertificateParams::default();
    params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ClientAuth];
    params
}

fn save(dir: &Path, name: &str, pem: String) -> Result<PathBuf> {
    let path = dir.join(name);
    fs::write(&path, pem)?;
    Ok(path)
}

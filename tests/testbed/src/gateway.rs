//! A Gateway that the real Traefik implements. It serves Ingresses too.

use std::net::{Ipv4Addr, SocketAddr, TcpStream};
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::json;

use crate::{Api, Cluster, Process, Tool, free_port};

const GROUP: &str = "gateway.networking.k8s.io/v1";

/// Traefik runs outside the cluster, and sends requests straight to the addresses in
/// EndpointSlices. So it is of use only beside a real node.
pub struct Gateway {
    address: SocketAddr,
    log: PathBuf,
    _traefik: Process,
}

impl Gateway {
    /// Makes the Gateway `name`, with a Traefik of its own that watches only `namespace`. The
    /// cluster must have [Gateway API](Cluster::install_gateway_api).
    pub fn start(cluster: &Cluster, namespace: &str, name: &str) -> Result<Gateway> {
        let api = Api::new(&cluster.admin_kubeconfig())?;
        let address = SocketAddr::from((Ipv4Addr::LOCALHOST, free_port()?));
        let class = json!({
            "apiVersion": GROUP,
            "kind": "GatewayClass",
            "metadata": {"name": "traefik"},
            "spec": {"controllerName": "traefik.io/gateway-controller"},
        });
        api.apply(&format!("/apis/{GROUP}/gatewayclasses/traefik"), &class)?;
        // Traefik matches a listener to its entry point by the port.
        let listener = json!({
            "name": "http",
            "protocol": "HTTP",
            "port": address.port(),
            "allowedRoutes": {"namespaces": {"from": "Same"}},
        });
        let gateway = json!({
            "apiVersion": GROUP,
            "kind": "Gateway",
            "metadata": {"name": name},
            "spec": {"gatewayClassName": "traefik", "listeners": [listener]},
        });
        let path = format!("/apis/{GROUP}/namespaces/{namespace}/gateways/{name}");
        api.apply(&path, &gateway)?;

        let mut command = Command::new(Tool::Traefik.locate()?);
        command
            .env_clear()
            .env("KUBECONFIG", cluster.admin_kubeconfig())
            .arg("--global.checknewversion=false")
            .arg("--global.sendanonymoususage=false")
            .arg("--log.nocolor")
            .arg(format!("--entrypoints.web.address={address}"))
            .arg(format!(
                "--providers.kubernetesingress.namespaces={namespace}"
            ))
            .arg(format!(
                "--providers.kubernetesgateway.namespaces={namespace}"
            ));
        let log = cluster.dir().join(format!("traefik-{namespace}.log"));
        let traefik = Process::spawn(command, &log)?;
        traefik.wait_until("take up the Gateway", || {
            TcpStream::connect(address)?;
            let status = &api.get(&path)?["status"];
            ensure!(status["listeners"][0].is_object(), "its status is {status}");
            Ok(())
        })?;
        Ok(Gateway {
            address,
            log,
            _traefik: traefik,
        })
    }

    /// Where it takes plain HTTP.
    pub fn address(&self) -> SocketAddr {
        self.address
    }
}

/// A certificate for a backend and its key, in PEM. The certificate is its own authority.
pub fn self_signed(host: &str) -> Result<(String, String)> {
    let made = rcgen::generate_simple_self_signed([host.to_owned()])?;
    Ok((made.cert.pem(), made.signing_key.serialize_pem()))
}

impl Drop for Gateway {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let log = std::fs::read_to_string(&self.log).unwrap_or_default();
            eprintln!("Traefik's log:\n{log}");
        }
    }
}

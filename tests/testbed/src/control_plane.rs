//! etcd, the API server and the controller manager.

use std::net::{Ipv4Addr, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::{Result, ensure};

use crate::clients::Clients;
use crate::component::Component;
use crate::credentials::{Credentials, FRONT_PROXY_USER};
use crate::sandbox::Network;
use crate::{Binaries, Process, audit, free_port};

/// Both would evict pods that are bound to a node with no Node object.
const WITHOUT_NODE_CONTROLLERS: &str =
    "*,-node-lifecycle-controller,-pod-garbage-collector-controller";

pub(crate) struct ControlPlane {
    pub(crate) clients: Clients,
    pub(crate) credentials: Credentials,
    _controller_manager: Process,
    api_server: ApiServer,
    _etcd: Process,
}

impl ControlPlane {
    /// With a `network`, the API is also served to the pods on it.
    pub(crate) fn start(
        binaries: &Binaries,
        dir: &Path,
        network: Option<&Network>,
    ) -> Result<Self> {
        let mut addresses = vec![Ipv4Addr::LOCALHOST];
        addresses.extend(
            network
                .iter()
                .flat_map(|net| [net.node_address, net.api_address]),
        );
        let credentials = Credentials::generate(&dir.join("pki"), &addresses)?;

        let (etcd, etcd_url) = start_etcd(binaries, dir)?;

        let component = audit::configure(api_server(binaries, &credentials, &etcd_url), dir)?;
        let (component, port) = match network {
            // With no kube-proxy to translate it, the port has to be the Service's own.
            Some(network) => (serve_pods(component, network), 443),
            None => (serve_loopback(component), free_port()?),
        };
        let clients = Clients::new(binaries, dir, port, &credentials)?;
        let api_server = ApiServer::start(component, dir, port, &clients)?;

        let controllers = if network.is_some() {
            "*"
        } else {
            WITHOUT_NODE_CONTROLLERS
        };
        let controller_manager = api_client(binaries.path("kube-controller-manager"), &clients)
            .flag("controllers", controllers)
            .flag("horizontal-pod-autoscaler-sync-period", "1s")
            .flag("root-ca-file", &credentials.ca)
            .flag(
                "service-account-private-key-file",
                &credentials.token_signing_key,
            )
            .flag("flex-volume-plugin-dir", dir.join("volume-plugins"))
            .start(dir)?;
        controller_manager.wait_until("set up the cluster", || controllers_ran(&clients))?;

        Ok(Self {
            clients,
            credentials,
            _controller_manager: controller_manager,
            api_server,
            _etcd: etcd,
        })
    }

    pub(crate) fn restart_api_server(&self, meanwhile: impl FnOnce()) -> Result<()> {
        let server = &self.api_server;
        server.restart(&server.component, &self.clients, meanwhile)
    }

    pub(crate) fn upgrade_api_server(&self, binaries: &Binaries) -> Result<()> {
        let server = &self.api_server;
        let newer = server
            .component
            .with_program(binaries.path("kube-apiserver"));
        server.restart(&newer, &self.clients, || ())
    }
}

/// The flags that the controller manager and the scheduler share.
pub(crate) fn api_client(program: PathBuf, clients: &Clients) -> Component {
    Component::new(program)
        .flag("kubeconfig", &clients.admin_kubeconfig)
        .flag("leader-elect", "false")
        .flag("secure-port", "0")
        .flag("kube-api-qps", "1000")
        .flag("kube-api-burst", "2000")
}

fn controllers_ran(clients: &Clients) -> Result<()> {
    clients.get("/api/v1/namespaces/default/serviceaccounts/default")?;
    clients.get("/api/v1/namespaces/default/configmaps/kube-root-ca.crt")?;
    let admin = clients.get_json("/apis/rbac.authorization.k8s.io/v1/clusterroles/admin")?;
    ensure!(
        admin["rules"][0].is_object(),
        "the admin role is not aggregated"
    );
    Ok(())
}

fn start_etcd(binaries: &Binaries, dir: &Path) -> Result<(Process, String)> {
    let port = free_port()?;
    let url = format!("http://127.0.0.1:{port}");
    let peer_url = format!("http://127.0.0.1:{}", free_port()?);
    let etcd = Component::new(binaries.path("etcd"))
        .flag("data-dir", dir.join("etcd"))
        .flag("listen-client-urls", &url)
        .flag("advertise-client-urls", &url)
        .flag("listen-peer-urls", &peer_url)
        .flag("initial-advertise-peer-urls", &peer_url)
        .flag("initial-cluster", format!("default={peer_url}"))
        .flag("unsafe-no-fsync", "true")
        // A lone member still sits out an election timeout before it serves.
        .flag("heartbeat-interval", "20")
        .flag("election-timeout", "200")
        .start(dir)?;
    etcd.wait_until("listen", || connect(port))?;
    Ok((etcd, url))
}

fn connect(port: u16) -> Result<()> {
    TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
    Ok(())
}

fn api_server(binaries: &Binaries, credentials: &Credentials, etcd_url: &str) -> Component {
    Component::new(binaries.path("kube-apiserver"))
        .flag("etcd-servers", etcd_url)
        .flag("tls-cert-file", &credentials.server.certificate)
        .flag("tls-private-key-file", &credentials.server.key)
        .flag("client-ca-file", &credentials.ca)
        .flag("authorization-mode", "RBAC")
        .flag(
            "enable-admission-plugins",
            "OwnerReferencesPermissionEnforcement",
        )
        .flag("service-account-issuer", "https://kubernetes.default.svc")
        .flag("service-account-key-file", &credentials.token_public_key)
        .flag(
            "service-account-signing-key-file",
            &credentials.token_signing_key,
        )
        .flag("kubelet-certificate-authority", &credentials.ca)
        .flag("kubelet-client-certificate", &credentials.admin.certificate)
        .flag("kubelet-client-key", &credentials.admin.key)
        .flag("kubelet-preferred-address-types", "InternalIP")
        .flag("requestheader-client-ca-file", &credentials.front_proxy_ca)
        .flag("requestheader-allowed-names", FRONT_PROXY_USER)
        .flag("requestheader-username-headers", "X-Remote-User")
        .flag("requestheader-group-headers", "X-Remote-Group")
        .flag("requestheader-extra-headers-prefix", "X-Remote-Extra-")
        .flag(
            "proxy-client-cert-file",
            &credentials.front_proxy.certificate,
        )
        .flag("proxy-client-key-file", &credentials.front_proxy.key)
}

fn serve_loopback(api_server: Component) -> Component {
    api_server
        .flag("bind-address", "127.0.0.1")
        // Left unset, it is looked up from the default route, which a machine may lack.
        .flag("advertise-address", "127.0.0.1")
        // Endpoints may not hold a loopback address.
        .flag("endpoint-reconciler-type", "none")
        .flag("service-cluster-ip-range", "10.96.0.0/16")
}

fn serve_pods(api_server: Component, network: &Network) -> Component {
    api_server
        .flag("bind-address", "0.0.0.0")
        // No kube-proxy routes a Service's address, so the API server must call its endpoints
        // directly. On loopback the flag stays off, because it rules out ExternalName Services.
        .flag("enable-aggregator-routing", "true")
        .flag("advertise-address", network.node_address.to_string())
        .flag("service-cluster-ip-range", &network.service_subnet)
}

struct ApiServer {
    component: Component,
    dir: PathBuf,
    port: u16,
    process: Mutex<Process>,
}

impl ApiServer {
    fn start(component: Component, dir: &Path, port: u16, clients: &Clients) -> Result<Self> {
        let component = component.flag("secure-port", port.to_string());
        let process = component.start(dir)?;
        wait_until_ready(&process, port, clients)?;
        Ok(Self {
            component,
            dir: dir.to_owned(),
            port,
            process: Mutex::new(process),
        })
    }

    fn restart(
        &self,
        component: &Component,
        clients: &Clients,
        meanwhile: impl FnOnce(),
    ) -> Result<()> {
        let mut process = self.process.lock().unwrap_or_else(PoisonError::into_inner);
        // A graceful stop would wait up to a minute for open watches.
        process.kill();
        meanwhile();
        *process = component.start(&self.dir)?;
        wait_until_ready(&process, self.port, clients)
    }
}

fn wait_until_ready(api_server: &Process, port: u16, clients: &Clients) -> Result<()> {
    api_server.wait_until("become ready", || {
        connect(port)?;
        clients.get("/readyz").map(drop)
    })
}

//! What becomes of a Route's TLS.

use serde_json::{Value, json};

use super::{Conversion, HTTPS_PORT, Obstacle, obstacle};
use crate::check::inventory::Listed;
use crate::yaml::Field;

pub struct Tls {
    /// `None` if the Route used the router's own certificate.
    pub secret_name: Option<String>,
    /// The Secret for a certificate that was written in the Route.
    pub secret: Option<Value>,
    pub plain_http: PlainHttp,
}

/// What a Route does with a request that comes without TLS.
#[derive(Clone, Copy, PartialEq)]
pub enum PlainHttp {
    Answered,
    Redirected,
    Refused,
}

impl Conversion<'_> {
    pub(super) fn tls(&mut self, name: &str) -> Result<Option<Tls>, Obstacle> {
        let given = &self.route["spec"]["tls"];
        let text = |key: &str| given[key].as_str().unwrap_or_default().trim();
        if given.is_null() {
            return Ok(None);
        }
        match text("termination").to_lowercase().as_str() {
            // This is OpenShift's default.
            "" if text("destinationCACertificate").is_empty() => {}
            "edge" => {}
            _ => {
                return obstacle(
                    "its pods speak TLS themselves, for which there is no portable setting",
                    "Replace it with a TLSRoute, an HTTPRoute and a BackendTLSPolicy, or an Ingress \
                     with your controller's annotations.",
                );
            }
        }
        let plain_http = match text("insecureEdgeTerminationPolicy") {
            "Allow" => PlainHttp::Answered,
            "Redirect" => PlainHttp::Redirected,
            _ => PlainHttp::Refused,
        };
        if plain_http != PlainHttp::Answered && self.gateway.is_none() {
            return obstacle(
                "it redirects or refuses plain HTTP, and an Ingress has no portable way to do so",
                "Pass --gateway NAME to get an HTTPRoute that does. Or have your ingress controller \
                 redirect all HTTP, set spec.tls.insecureEdgeTerminationPolicy to Allow, and run --fix again.",
            );
        }
        let mut tls = Tls {
            plain_http,
            secret_name: given["externalCertificate"]["name"]
                .as_str()
                .map(str::to_owned),
            secret: None,
        };
        match (text("certificate"), text("key")) {
            ("", "") => {}
            ("", _) | (_, "") => {
                return obstacle(
                    "it has only one of certificate and key",
                    "Give both, or neither.",
                );
            }
            (certificate, key) => {
                let name = format!("{name}-tls");
                self.require_free(Listed::Secret, &name)?;
                let chain = format!("{certificate}\n{}", text("caCertificate"));
                tls.secret = Some(self.secret(&name, chain.trim(), key));
                tls.secret_name = Some(name);
            }
        }
        self.note_certificate(&tls);
        if plain_http != PlainHttp::Answered {
            self.note(
                Field::of("spec.tls.insecureEdgeTerminationPolicy"),
                format!("keeps plain HTTP from the application, so the HTTPRoute attaches only to the Gateway's port {HTTPS_PORT}"),
                "If the Gateway's listeners have other ports than 80 and 443, correct those in parentRefs.",
            );
        }
        Ok(Some(tls))
    }

    fn secret(&self, name: &str, chain: &str, key: &str) -> Value {
        let mut metadata = json!({"name": name});
        for key in ["namespace", "labels"] {
            if let Some(value) = self.route["metadata"].get(key) {
                metadata[key] = value.clone();
            }
        }
        json!({
            "apiVersion": "v1", "kind": "Secret", "metadata": metadata, "type": "kubernetes.io/tls",
            "stringData": {"tls.crt": format!("{chain}\n"), "tls.key": format!("{key}\n")},
        })
    }

    fn note_certificate(&mut self, tls: &Tls) {
        let at = Field::of("spec.tls");
        match (self.gateway, &tls.secret_name) {
            (Some(_), name) => {
                let advice = match name {
                    Some(name) => {
                        format!("Give the Gateway an HTTPS listener with the Secret {name}.")
                    }
                    None => "Give the Gateway an HTTPS listener for this host.".to_owned(),
                };
                self.note(
                    at,
                    "is not kept, because TLS is a setting of the Gateway",
                    advice,
                );
            }
            (None, None) => self.note(
                at,
                "used the router's certificate, and gets the ingress controller's default one",
                "Name a Secret in the Ingress's tls, such as one that cert-manager issues.",
            ),
            (None, Some(_)) => {}
        }
    }
}

//! The Argo CD application `shop`.

use testbed::ArgoCd;

use super::{Object, Project, Value, wait_for, wait_until};

const APPLICATION: &str = "applications/shop";

impl Project {
    /// Has Argo CD compare the cluster with git anew, and returns its status.
    pub fn refreshed(&self) -> Value {
        const REFRESH: &str = "argocd.argoproj.io/refresh";
        self.annotate(APPLICATION, REFRESH, "normal");
        let is_done = |it: &Value| it.annotation(REFRESH).is_none();
        self.await_that(APPLICATION, "to be refreshed", is_done)["status"].take()
    }

    /// Commits the manifests, and returns the record of the sync that has applied them.
    pub fn sync(&self, argo: &ArgoCd, manifests: &[Value]) -> Value {
        let commit = argo.commit(manifests).unwrap();
        if self.find(APPLICATION).is_none() {
            self.post("applications", argo.application("shop", &self.namespace));
        }
        wait_until("the sync", || {
            let status = self.refreshed();
            status["sync"]["revision"] == *commit
                && status["sync"]["status"] == "Synced"
                && status["operationState"]["phase"] == "Succeeded"
        });
        self.get(APPLICATION)["status"]["operationState"].take()
    }

    /// Waits for this health, and checks that nothing has had to be healed since `sync`.
    #[track_caller]
    pub fn assert_synced(&self, sync: &Value, health: &str) {
        let status = wait_for(health, || {
            self.accept_routes();
            Some(self.refreshed()).filter(|it| it["health"]["status"] == health)
        });
        assert_eq!(status["sync"]["status"], "Synced", "{status}");
        assert_eq!(status["operationState"], *sync, "it has synced again");
    }
}

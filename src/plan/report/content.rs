//! Says where the pods have something other than the spec, a ConfigMap or a Secret asks for.

use super::{Advice, Report, Reporter};
use crate::api::{ConfigState, Phase};
use crate::plan::Revision;
use crate::text;

impl Reporter<'_> {
    /// If `latest` has only restarted the pods, the outcome is still that of the refused release.
    pub(super) fn on_held_back(&self, latest: &Revision) -> Option<Report> {
        let status = &self.request.config.status;
        let is_still_so = matches!(status.state?, ConfigState::Failed | ConfigState::Cancelled);
        let refused = self.request.held_back().filter(|_| is_still_so)?;
        let mut report = self.on(refused);
        report.message += &format!("; {} serves in its place", latest.id.name);
        report.advice = self.that_would_work([Advice::Latest]);
        if refused.is_failure() {
            report
                .advice
                .splice(0..0, [Advice::ReadLogs, Advice::RevertOrFix]);
        }
        Some(report)
    }

    pub(super) fn warnings_of_content(&self, revision: &Revision) -> Vec<String> {
        let mut warnings = vec![];
        for (name, entry) in &revision.tracked().config_maps {
            let name = text::quote(name);
            if entry.has_outlived_source() {
                warnings.push(format!(
                    "the ConfigMap {name} no longer exists, so its pods use a copy of it"
                ));
            } else if entry.content != entry.source {
                warnings.push(format!("its pods have older content than the ConfigMap {name}, since an undo; any edit of it rolls all of it out"));
            }
        }
        let history = &self.request.history;
        let is_unfinished =
            revision.number == history.latest_number() && revision.phase != Phase::Complete;
        if let Some(refused) = revision.restarts_in_place_of().filter(|_| is_unfinished) {
            warnings.push(format!(
                "{} only restarts the template that serves, and the release of revision {refused} stays held back",
                revision.id.name
            ));
        }
        if let Some(serving) = history.serving().filter(|_| is_unfinished) {
            for name in revision.tracked().secrets_changed_since(serving.tracked()) {
                warnings.push(format!(
                    "the serving pods, of {}, started with the old value of the Secret {}",
                    serving.id.name,
                    text::quote(name)
                ));
            }
        }
        warnings
    }
}

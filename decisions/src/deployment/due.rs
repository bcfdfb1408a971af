//! The one rule for whether a Deployment is due a new run. The daemon and the commands both go by it.

use crate::core::History;
use crate::core::refused::{Pending, Refused};
use crate::observed::{Deployment, Revision};

/// What a Deployment's spec asks for, given its runs.
pub struct Asked<'a> {
    pub pending: Pending<'a>,
    /// Present while the spec has a template that has failed, was cancelled or was undone.
    pub refused: Option<Refused<'a>>,
    pub is_due: bool,
}

impl<'a> Asked<'a> {
    pub fn of(deployment: &Deployment, history: &History<'a>) -> Asked<'a> {
        let request = deployment.request_after(history.latest());
        let undo_to = request.and_then(|it| it.undo_to);
        let pending = Pending {
            is_manual: request.is_some() && undo_to.is_none(),
            is_undo: undo_to.is_some(),
            undo_target: undo_to.and_then(|number| history.numbered(number)),
        };
        let prints = deployment.prints;
        let serving = history.serving().map(Revision::prints);
        // A restart that has failed does not refuse the very template that serves.
        let refused = Refused::of(pending, history, prints.release)
            .filter(|it| it.is_undone || serving != Some(prints));
        let is_due = match (history.latest(), &refused) {
            (None, _) => true,
            (Some(latest), _) if request.is_some() || latest.is_superseded() => true,
            (Some(latest), None) => latest.prints() != prints,
            // A restart goes ahead, with the template that serves.
            (Some(latest), Some(_)) => {
                serving.is_some_and(|it| it.restart != prints.restart)
                    && latest.prints().restart != prints.restart
            }
        };
        Asked {
            pending,
            refused,
            is_due,
        }
    }
}

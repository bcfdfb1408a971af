//! Why nothing moves.

use crate::api::{HoldKind, Time};

#[derive(Clone, Debug, PartialEq)]
pub struct Hold {
    pub kind: HoldKind,
    /// The particulars, for people. No decision reads it.
    pub message: String,
    /// When it ends or has to be looked at again, even if no object changes.
    pub until: Option<Time>,
}

impl Hold {
    pub fn new(kind: HoldKind, message: impl Into<String>) -> Hold {
        Hold {
            kind,
            message: message.into(),
            until: None,
        }
    }

    pub fn until(self, until: impl Into<Option<Time>>) -> Hold {
        let until = until.into();
        Hold { until, ..self }
    }
}

//! Estimates how much of the daemon's memory a cached object takes.

use std::fmt::{self, Debug, Write};

use crate::observed::{Object, Observed};

/// An object's places in the indexes of its store.
const PER_OBJECT: usize = 768;
/// The tasks that reconcile it, and its series in the metrics.
const PER_RECONCILED_OBJECT: usize = 2048;
/// A reference to another object is indexed, and an image may be looked up in a registry.
const PER_LOOKUP: usize = 1024;
/// The names of the ConfigMaps and Secrets that a policy may track for a config.
const PER_POLICY: usize = 4096;
/// What the allocator adds to a string's text.
const PER_STRING: usize = 32;
/// A map makes room for eleven entries as soon as it has one.
const PER_MAP: usize = 512;

/// In bytes. It includes what the rest of the daemon keeps on the object's account.
pub fn of(object: &Object) -> usize {
    let extra = match object {
        Object::Config(config) if config.policy().is_some() => PER_RECONCILED_OBJECT + PER_POLICY,
        Object::Config(_) | Object::Deployment(_) | Object::Follower(_) => PER_RECONCILED_OBJECT,
        Object::Stream(stream) => {
            let imported = stream.spec.tags.iter().filter(|tag| !tag.reference);
            PER_RECONCILED_OBJECT + PER_LOOKUP * imported.count()
        }
        _ => 0,
    };
    PER_OBJECT + extra + PER_LOOKUP * object.references().len() + of_view(object)
}

/// How many lookups in registries are remembered for a workload: twice as many as it can have a use
/// for. Without a limit, a tenant who keeps renaming images would pile them up.
pub fn lookups_allowed(seen: &Observed) -> usize {
    let tags = seen
        .stream
        .iter()
        .map(|it| it.spec.tags.len().max(it.status.tags.len()));
    let triggers = seen.config.iter().map(|config| config.sources().len());
    let annotated = seen.followers.iter().map(|it| it.sources().len());
    2 * tags.chain(triggers).chain(annotated).sum::<usize>()
}

/// Measures the view's `Debug` form, without storing it. That form is derived, so it covers every
/// field, and one that is added later cannot become a way around the limit. A field's name stands
/// in for the room that the field takes in its struct.
pub fn of_view(view: &impl Debug) -> usize {
    let mut meter = Meter::default();
    // The meter refuses no text.
    let _ = write!(meter, "{view:?}");
    meter.bytes
}

#[derive(Default)]
struct Meter {
    bytes: usize,
    previous: u8,
}

impl Write for Meter {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        for byte in text.bytes() {
            self.bytes += match (self.previous, byte) {
                // A quote inside a string has been counted, as its backslash.
                (b'\\', b'"') => 0,
                (b'{', b'"') => PER_MAP,
                (_, b'"') => PER_STRING / 2,
                _ => 1,
            };
            self.previous = byte;
        }
        Ok(())
    }
}

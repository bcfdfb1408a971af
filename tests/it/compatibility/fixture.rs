//! One file of `tests/fixtures/format-*`: a namespace as a release left it.

use std::path::Path;

use chrono::{DateTime, NaiveDateTime, SubsecRound, TimeDelta, Utc};
use regex::{Captures, Regex};
use serde::{Deserialize, Serialize};

use super::reports::Reports;
use super::scenarios::Expected;
use crate::kit::*;

/// Stands for the namespace in which the objects were captured.
const NAMESPACE: &str = "captured-namespace";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Fixture {
    pub captured_at: DateTime<Utc>,
    pub expected: Expected,
    /// What the release's own command line said about the objects.
    pub reports: Reports,
    pub objects: Vec<Value>,
}

/// A fixture is captured and loaded in a namespace that is named after its file, such as
/// `format-2-step-hook`. The name may not change, because it is part of a Secret's hash.
pub fn namespace_of(file: &Path) -> String {
    let folder = file.parent().and_then(Path::file_name).unwrap();
    format!(
        "{}-{}",
        folder.display(),
        file.file_stem().unwrap().display()
    )
}

impl Fixture {
    pub fn write(&self, file: &Path) {
        let namespace = &namespace_of(file);
        let yaml = serde_saphyr::to_string(&self.edited(|json| json.replace(namespace, NAMESPACE)));
        let header = "# Captured by `make capture-format`. Do not edit it.\n";
        std::fs::write(file, header.to_owned() + &yaml.unwrap()).unwrap();
    }

    /// Returns it as if it had just been captured. Every stored time moves by the
    /// same amount, so a deadline is as far off as it was, however old the file is.
    pub fn read(file: &Path) -> Fixture {
        let namespace = &namespace_of(file);
        let yaml = std::fs::read_to_string(file).unwrap();
        let fixture: Fixture = serde_saphyr::from_str(&yaml).unwrap();
        let age = Utc::now().trunc_subsecs(0) - fixture.captured_at.trunc_subsecs(0);
        fixture.edited(|json| shift_times(&json.replace(NAMESPACE, namespace), age))
    }

    pub fn objects_of<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Value> {
        self.objects.iter().filter(move |it| it["kind"] == kind)
    }

    /// Editing the text reaches the JSON inside annotations too.
    fn edited(&self, edit: impl Fn(&str) -> String) -> Fixture {
        serde_json::from_str(&edit(&serde_json::to_string(self).unwrap())).unwrap()
    }
}

/// RFC 3339 has a `T` before the time of day, and OpenShift's annotations have a space.
fn shift_times(text: &str, by: TimeDelta) -> String {
    let times = Regex::new(r"\d{4}-\d\d-\d\d([T ])\d\d:\d\d:\d\d").unwrap();
    let shifted = times.replace_all(text, |found: &Captures| {
        let format = format!("%Y-%m-%d{}%H:%M:%S", &found[1]);
        let time = NaiveDateTime::parse_from_str(&found[0], &format).unwrap();
        (time + by).format(&format).to_string()
    });
    shifted.into_owned()
}

//! What a check reports: a fault in a manifest, where it is, and what to do about it.

use serde::Serialize;
use serde_json::Value;

use crate::text;
use crate::yaml::Field;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// It would be refused, or could not run.
    Error,
    /// It would be accepted, but may not do what it did on OpenShift.
    Warning,
}

/// Scripts select findings by these names, so they are not renamed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Code {
    Unreadable,
    NotAManifest,
    DuplicateKey,
    ApiVersion,
    UnservedKind,
    Template,
    ExportedField,
    UnknownField,
    MissingField,
    EmptyField,
    WrongType,
    Invalid,
    BlankImage,
    InternalRegistry,
    MissingStream,
    NoFsGroup,
    GeneratedObject,
    MissingReference,
    NeedsOpenshift,
    RouteSetting,
    RatioThreshold,
}

/// A fault in one field of an object. It becomes a [`Finding`] once its file and line are known.
#[derive(Clone, Debug)]
pub struct Fault {
    pub severity: Severity,
    pub code: Code,
    pub field: Field,
    pub message: String,
    pub advice: String,
    pub repaired: bool,
}

impl Fault {
    pub fn new(severity: Severity, code: Code, field: Field, message: impl Into<String>) -> Fault {
        Fault {
            severity,
            code,
            field,
            message: message.into(),
            advice: String::new(),
            repaired: false,
        }
    }

    pub fn error(code: Code, field: Field, message: impl Into<String>) -> Fault {
        Fault::new(Severity::Error, code, field, message)
    }

    pub fn warning(code: Code, field: Field, message: impl Into<String>) -> Fault {
        Fault::new(Severity::Warning, code, field, message)
    }

    pub fn advise(self, advice: impl Into<String>) -> Fault {
        Fault {
            advice: advice.into(),
            ..self
        }
    }

    /// Marks a fault that the check has repaired in its copy of the manifest.
    pub fn repaired(self) -> Fault {
        Fault {
            repaired: true,
            ..self
        }
    }

    /// Adds the location. Every finding is made here, so all text from a file is made safe to
    /// print.
    pub fn locate(self, file: &str, line: Option<u64>, object: Option<&str>) -> Finding {
        Finding {
            severity: self.severity,
            code: self.code,
            file: file.replace(text::is_unprintable, "\u{fffd}"),
            line,
            object: object.map(text::quote),
            field: (!self.field.0.is_empty()).then(|| text::quote(&self.field.to_string())),
            message: text::line(&self.message, text::MESSAGE),
            advice: (!self.advice.is_empty()).then(|| text::line(&self.advice, text::MESSAGE)),
            fixable: self.repaired,
        }
    }
}

/// A fault as it is reported to the user.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    pub severity: Severity,
    pub code: Code,
    pub file: String,
    pub line: Option<u64>,
    pub object: Option<String>,
    pub field: Option<String>,
    pub message: String,
    pub advice: Option<String>,
    pub fixable: bool,
}

/// A value in a few words, for use inside a message.
pub fn describe(value: &Value) -> String {
    match value {
        Value::Null => "empty".to_owned(),
        Value::Bool(boolean) => format!("the boolean {boolean}"),
        Value::Number(number) => format!("the number {number}"),
        Value::String(words) => format!("the string {:?}", text::line(words, 60)),
        Value::Array(_) => "a list".to_owned(),
        Value::Object(_) => "a map".to_owned(),
    }
}

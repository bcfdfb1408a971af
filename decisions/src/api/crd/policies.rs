//! The CRDs of both kinds of policy, with the rules that the API server checks at apply.

use serde_json::{Value, json};
use strum::IntoEnumIterator;

use super::rules::validation;
use super::schema::*;
use crate::api::*;

/// The field that a rule of policies applies to, and the rule in CEL.
fn policy_validation(rule: PolicyRule) -> (&'static str, &'static str) {
    match rule {
        PolicyRule::WeightsNeverFall => (
            "spec.steps",
            "self.filter(s, has(s.setWeight)).map(s, s.setWeight).isSorted()",
        ),
        PolicyRule::ReplicasNeedTraffic => (
            "spec",
            "has(self.traffic) || !has(self.steps) || self.steps.all(s, !has(s.replicas))",
        ),
        // A regular expression would be over Kubernetes 1.30's budget here, as it is for a `Span`.
        PolicyRule::ReplicasInRange => (
            "spec.steps.[]",
            "!has(self.replicas) || !has(self.setWeight) || \
             ((type(self.replicas) == int || size(self.replicas) <= 3 || self.replicas == '100%') && \
             (self.setWeight == 0 || \
             !(self.replicas == 0 || self.replicas == '0%' || self.replicas == '00%')))",
        ),
        PolicyRule::SplitNeedsRoute => (
            "spec",
            "!has(self.traffic) || has(self.traffic.route) || !has(self.steps) || \
             self.steps.all(s, !has(s.setWeight) || s.setWeight in [0, 100])",
        ),
        PolicyRule::RoutePortExists => (
            "spec.traffic",
            "!has(self.route) || !has(self.route.port) || !has(self.ports) || \
             self.ports.exists(p, p.port == self.route.port)",
        ),
        PolicyRule::PortsHaveNames => (
            "spec.traffic.ports",
            "self.size() == 1 || \
             self.all(p, has(p.name) && self.exists_one(q, has(q.name) && q.name == p.name))",
        ),
        PolicyRule::PortsOrService => ("spec.traffic", "has(self.ports) || has(self.service)"),
        PolicyRule::RulesOrPath => (
            "spec.traffic.route",
            "!has(self.rules) || self.rules.size() == 0 || self.path == '/'",
        ),
        PolicyRule::PreviewHasRoom => (
            "spec.traffic.route",
            "!has(self.preview) || !has(self.rules) || self.rules.size() <= 8",
        ),
        PolicyRule::GatesNeedSteps => (
            "spec",
            "!has(self.gates) || self.gates.size() == 0 || (has(self.steps) && self.steps.size() > 0)",
        ),
        PolicyRule::GatesHaveNames => (
            "spec.gates",
            "self.all(g, self.exists_one(h, h.name == g.name))",
        ),
        PolicyRule::AnalysisNeedsGates => (
            "spec",
            "(has(self.gates) && self.gates.size() > 0) || !has(self.steps) || \
             self.steps.all(s, !has(s.analysis))",
        ),
        PolicyRule::IntervalIsNotZero => ("spec.interval", "string(self).matches('[1-9]')"),
    }
}

/// These lists are atomic, so Argo CD takes a default in one for a difference from git. The daemon
/// fills the defaults in as it reads a policy.
fn remove_defaults_in_lists(schema: &mut Value, is_in_list: bool) {
    let Some(fields) = schema.as_object_mut() else {
        return;
    };
    if is_in_list && let Some(default) = fields.remove("default") {
        let description = fields.entry("description").or_insert(json!(""));
        let text = description.as_str().unwrap_or_default();
        if !text.contains("Defaults to") && !default.is_array() {
            let default = default.as_str().map_or(default.to_string(), str::to_owned);
            *description = json!(format!("{text} Defaults to {default}.").trim_start());
        }
    }
    if let Some(items) = fields.get_mut("items") {
        remove_defaults_in_lists(items, true);
    }
    if let Some(Value::Object(properties)) = fields.get_mut("properties") {
        for property in properties.values_mut() {
            remove_defaults_in_lists(property, is_in_list);
        }
    }
}

fn policy_schema(description: &str) -> Value {
    let mut schema = json!({
    "description": description,
    "type": "object",
        "properties": {"spec": schema_of::<PolicySpec>()},
    });
    schema["properties"]["spec"]["default"] = json!({});
    remove_defaults_in_lists(&mut schema, false);
    let mut add = |path: &str, cel: &str, message: &str| {
        add_entry(&mut schema, path, json!({"rule": cel, "message": message}));
    };
    let one_action = "[has(self.setWeight), has(self.pause), has(self.hook), has(self.analysis)]\
                      .exists_one(it, it)";
    add("spec.steps.[]", one_action, STEP_HAS_ONE_ACTION);
    let beside_weight = "has(self.setWeight) || !has(self.replicas)";
    add("spec.steps.[]", beside_weight, REPLICAS_NEED_WEIGHT);
    let one_end = "!has(self.duration) || !has(self.approvers)";
    add("spec.steps.[].pause", one_end, APPROVERS_NEED_NO_DURATION);
    let has_name = "(has(self.users) && self.users.size() > 0) || (has(self.groups) && self.groups.size() > 0)";
    add(
        "spec.steps.[].pause.approvers",
        has_name,
        APPROVERS_ARE_NAMED,
    );
    let one_test = "has(self.compare) != has(self.threshold)";
    add("spec.gates.[]", one_test, GATE_HAS_ONE_TEST);
    let one_part = "has(self.bad) != has(self.good)";
    add("spec.gates.[].compare", one_part, COMPARE_HAS_ONE_PART);
    // The API server rounds the schema's minimum down before it compares a whole number with it.
    add(
        "spec.gates.[].compare.margin",
        "self > 0.0",
        MARGIN_IN_RANGE,
    );
    let has_bounds = "has(self.min) && has(self.max) ? self.min <= self.max \
                      : has(self.min) || has(self.max)";
    add("spec.gates.[].threshold", has_bounds, THRESHOLD_HAS_BOUNDS);
    let one_form = "has(self.schedule) ? has(self.duration) && !has(self.from) && !has(self.until) \
                    : has(self.until) && !has(self.duration) && !has(self.timeZone)";
    add("spec.freeze.[]", one_form, FREEZE_HAS_ONE_FORM);
    let has_length = "!has(self.from) || !has(self.until) || self.from < self.until";
    add("spec.freeze.[]", has_length, FREEZE_HAS_LENGTH);
    // Kubernetes 1.30 finds a regular expression too costly here. The daemon finds a zero such as 0h0m.
    let is_not_zero = "type(self) == int ? self > 0 : !(self in ['0s', '0m', '0h', '0d'])";
    add("spec.freeze.[].duration", is_not_zero, FREEZE_HAS_LENGTH);
    let is_cron = format!("self.matches('{}')", SCHEDULE.as_str());
    add("spec.freeze.[].schedule", &is_cron, SCHEDULE_IS_CRON);
    // The daemon finds the rarer forms of these two, such as FRI-1.
    let goes_upwards = format!("!self.matches(r'{}')", downward_range());
    add("spec.freeze.[].schedule", &goes_upwards, RANGE_GOES_UPWARDS);
    let day_exists =
        "!self.matches('(?i) (30 +(0?2|feb)|31 +(0?[2469]|11|feb|apr|jun|sep|nov)) +[*] *$')";
    add("spec.freeze.[].schedule", day_exists, DAY_EXISTS);
    // An unknown name is an error in CEL. An offset and Go's `Local` are not.
    let is_known = "self.matches('^[A-Z]') && self != 'Local' && \
                    timestamp('2000-01-01T00:00:00Z').getHours(self) >= 0";
    add("spec.freeze.[].timeZone", is_known, ZONE_IS_KNOWN);
    for hook in [
        "spec.steps.[].hook",
        "spec.hooks.pre",
        "spec.hooks.mid",
        "spec.hooks.post",
    ] {
        for (field, rule) in [
            ("", Rule::HookHasOneAction),
            (".execNewPod", Rule::CommandOrSteps),
        ] {
            add(
                &format!("{hook}{field}"),
                &validation(rule).cel,
                &rule.message(),
            );
        }
    }
    for rule in PolicyRule::iter() {
        let (path, cel) = policy_validation(rule);
        add(path, cel, rule.message());
    }
    schema
}

/// A pattern for a range of hours, days or months that ends before it begins. CEL could compare the
/// two ends, but the API server cannot estimate what that costs.
fn downward_range() -> String {
    let numbers = Vec::from_iter((0..=31).map(|it| it.to_string()));
    // A range may end on a Sunday as well as begin on one.
    let days = "mon tue wed thu fri sat";
    let months = "jan feb mar apr may jun jul aug sep oct nov dec";
    let mut ranges = vec![];
    for order in [&numbers.join(" "), days, months] {
        let values = Vec::from_iter(order.split(' '));
        for (place, start) in values.iter().enumerate().skip(1) {
            ranges.push(format!("{start}-0?({})", values[..place].join("|")));
        }
    }
    format!(r"(?i)\b0?({})\b", ranges.join("|"))
}

fn policy_definition(
    scope: &str,
    kind: &str,
    short_name: &str,
    schema: &Value,
    columns: &[Value],
) -> Value {
    let (group, version) = POLICY_API_VERSION.split_once('/').unwrap();
    let singular = kind.to_lowercase();
    let plural = singular.replace("policy", "policies");
    let until = column("Frozen until", "string", ".spec.freeze[*].until");
    let schedule = column("Freeze", "string", ".spec.freeze[*].schedule");
    let age = column("Age", "date", ".metadata.creationTimestamp");
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": metadata(&format!("{plural}.{group}")),
        "spec": {
            "group": group,
            "scope": scope,
            "names": {"kind": kind, "plural": plural, "singular": singular, "shortNames": [short_name]},
            "versions": [{
                "name": version, "served": true, "storage": true,
                "schema": {"openAPIV3Schema": schema},
                // A column shows only the first value that its path matches.
                "additionalPrinterColumns": ([columns, &[schedule, until, age]].concat()),
            }],
        },
    })
}

pub fn policies() -> Value {
    let schema = policy_schema(
        "Releases new revisions in steps, such as a canary or a blue-green switch. \
         A Deployment or a config names it in the annotation rolloutd.dev/policy.",
    );
    let columns = [
        column("First weight", "integer", ".spec.steps[*].setWeight"),
        column("Port", "integer", ".spec.traffic.ports[0].port"),
        column(
            "Gateway",
            "string",
            ".spec.traffic.route.parentRefs[0].name",
        ),
        column("Host", "string", ".spec.traffic.route.hostnames[0]"),
    ];
    policy_definition("Namespaced", POLICY_KIND, "rop", &schema, &columns)
}

/// It lacks the fields that only make sense for one workload, and so the rules about those.
pub fn cluster_policies() -> Value {
    let mut schema = policy_schema(
        "The policy for every workload in a namespace. The namespace names it in the label rolloutd.dev/policy.",
    );
    let spec = &mut schema["properties"]["spec"];
    let fields = spec["properties"].as_object_mut().unwrap();
    fields.retain(|name, _| !["traffic", "hooks", "track"].contains(&name.as_str()));
    let enforce = "Whether its steps replace those of a workload's own policy, and apply to a workload \
                   whose annotation is empty. Its approvals then hold a first rollout too.";
    fields.insert(
        "enforce".to_owned(),
        json!({"type": "boolean", "description": enforce}),
    );
    let rules = spec["x-kubernetes-validations"].as_array_mut().unwrap();
    rules.retain(|it| it["message"] != PolicyRule::SplitNeedsRoute.message());
    for rule in rules {
        rule["rule"] = json!(
            rule["rule"]
                .as_str()
                .unwrap()
                .replace("has(self.traffic) || ", "")
        );
    }
    let columns = [
        column("Enforce", "boolean", ".spec.enforce"),
        column("First weight", "integer", ".spec.steps[*].setWeight"),
    ];
    policy_definition("Cluster", CLUSTER_POLICY_KIND, "crop", &schema, &columns)
}

//! What one tenant can send to harm the others. The tests and the benchmark share it.

use serde_json::{Value, json};

/// A pod template whose JSON takes about 7 bytes for each of `maps`, and its tree about 700.
pub fn tiny_maps(maps: usize) -> Value {
    json!({"spec": {"extra": vec![json!({"": 0}); maps]}})
}

/// The fields of a config's spec for so many containers, and a trigger that names them all.
pub fn triggered_containers(count: usize) -> Value {
    let names: Vec<_> = (0..count).map(|number| format!("c{number}")).collect();
    let containers: Vec<_> = names.iter().map(|name| json!({"name": name})).collect();
    let params = json!({"automatic": true, "containerNames": names, "from": {"name": "app:t0"}});
    json!({
        "triggers": [{"type": "ImageChange", "imageChangeParams": params}],
        "template": {"spec": {"containers": containers}},
    })
}

/// The fields of a paused config's spec that is within every limit, and is 95 KiB of short strings.
pub fn short_words() -> Value {
    let steps = vec![json!({"command": vec!["a"; 1000]}); 24];
    let hook = json!({"failurePolicy": "Abort", "execNewPod": {"steps": steps}});
    json!({"paused": true, "strategy": {"rollingParams": {"pre": hook}}})
}

/// A stream whose tags refer to images with names of a real length. Each `version` moves them all.
pub fn stream(name: &str, tags: usize, version: usize) -> Value {
    let tags: Vec<_> = (0..tags)
        .map(|number| reference(&format!("t{number}"), &image(number, version)))
        .collect();
    json!({
        "apiVersion": "image.openshift.io/v1",
        "kind": "ImageStream",
        "metadata": {"name": name},
        "spec": {"tags": tags},
    })
}

pub fn image(tag: usize, version: usize) -> String {
    format!("localhost/shop/application@sha256:{version:032}{tag:032}")
}

fn reference(tag: &str, image: &str) -> Value {
    json!({"name": tag, "reference": true, "from": {"kind": "DockerImage", "name": image}})
}

pub fn stream_with_labels(name: &str, labels: usize) -> Value {
    let mut stream = stream(name, 1000, 0);
    stream["metadata"]["labels"] = (0..labels)
        .map(|number| (format!("l{number}"), "v"))
        .collect();
    stream
}

/// One tag whose image has a name of 200 KiB, and 999 tags that follow it.
pub fn stream_with_long_name(name: &str) -> Value {
    let mut tags = vec![reference("long", &"a".repeat(200 * 1024))];
    for number in 1..1000 {
        let from = json!({"kind": "ImageStreamTag", "name": "long"});
        tags.push(json!({"name": format!("t{number}"), "from": from}));
    }
    let mut stream = stream(name, 0, 0);
    stream["spec"]["tags"] = json!(tags);
    stream
}

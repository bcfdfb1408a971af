//! `oc tag` and `oc import-image`, with a real registry.

use super::{PASSWORD, SHARED, project, settles_at};
use crate::kit::*;

/// Pushes `REPOSITORY:TAG` where the project can pull it. Returns that name, and the name by
/// digest.
fn push(project: &Project, tag: &str, content: &str) -> (String, String) {
    let (host, repository) = (SHARED.registry.host(), &project.namespace);
    let auths = json!({"auths": {&host: {"username": "builder", "password": PASSWORD}}});
    let secret = json!({
        "apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login"},
        "type": "kubernetes.io/dockerconfigjson",
        "stringData": {".dockerconfigjson": auths.to_string()},
    });
    project
        .api
        .apply(&project.path("secrets/login"), &secret)
        .unwrap();
    let digest = SHARED.registry.push(repository, tag, content).unwrap();
    (
        format!("{host}/{repository}:{tag}"),
        format!("{host}/{repository}@{digest}"),
    )
}

fn image_of(project: &Project, tag: &str) -> Option<String> {
    let stream = project.get("is/app");
    let status = stream
        .list("/status/tags")
        .iter()
        .find(|status| status["tag"] == tag)?;
    Some(status.text("/items/0/dockerImageReference").to_owned())
}

#[test]
fn tag_sets_copies_promotes_and_deletes() {
    let project = project();
    let [(first, first_digest), (second, second_digest)] =
        ["1", "2"].map(|tag| push(&project, tag, tag));
    project.apply(&config("web").triggered());
    project.oc(&format!("tag {first} app:latest")).succeeds();
    assert_eq!(settles_at(&project, 1).image(), first_digest);

    project
        .oc(&format!("tag {second} app:candidate"))
        .succeeds();
    wait_until("the import", || {
        image_of(&project, "candidate").as_ref() == Some(&second_digest)
    });
    project.oc("tag app:candidate app:latest").succeeds();
    assert_eq!(settles_at(&project, 2).image(), second_digest);
    let table = project.oc("get istag").succeeds();
    assert_eq!(table.matches(&second_digest).count(), 2, "{table}");
    assert_eq!(table.matches(" ago\n").count(), 2, "{table}");
    let described = project.oc("describe is app").succeeds();
    assert!(
        described.contains(&second_digest) && !described.contains("importing"),
        "{described}"
    );

    let production = project.neighbour();
    project
        .oc(&format!("tag app:latest {}/app:live", production.namespace))
        .succeeds();
    wait_until("the promotion", || {
        image_of(&production, "live").as_ref() == Some(&second_digest)
    });

    project.oc("tag -d app:candidate").succeeds();
    assert_eq!(project.get("is/app").names("/spec/tags"), ["latest"]);
    assert_has(&project.oc("get istag app:candidate").exits(1), "not found");

    // After an undo, the image trigger must not roll the newer image out again.
    project.oc("rollout undo dc/web").succeeds();
    assert_eq!(settles_at(&project, 3).image(), first_digest);
}

#[test]
fn import_image_makes_a_stream_looks_again_and_names_a_failure() {
    let project = project();
    let (name, digest) = push(&project, "stable", "1");
    assert_has(
        &project
            .oc(&format!("import-image app:stable --from {name} --confirm"))
            .succeeds(),
        &digest,
    );
    assert_eq!(image_of(&project, "stable"), Some(digest));

    let (_, digest) = push(&project, "stable", "2");
    project.oc("import-image app:stable").succeeds();
    assert_eq!(image_of(&project, "stable").as_ref(), Some(&digest));
    assert_has(&project.oc("describe istag/app:stable").succeeds(), &digest);

    assert_has(
        &project
            .oc(&format!("import-image app:gone --from {name}-gone"))
            .exits(1),
        "stable-gone",
    );
    assert_has(
        &project
            .oc(&format!(
                "import-image all --from {}/a --all --confirm",
                SHARED.registry.host()
            ))
            .exits(1),
        "by its name",
    );
    let log = SHARED.daemon.log();
    assert!(!log.is_empty() && !log.contains(PASSWORD), "{log}");
}

#[test]
fn a_pushed_tag_that_a_trigger_follows_is_in_its_stream_and_can_be_promoted() {
    let project = project();
    let (name, digest) = push(&project, "latest", "1");
    let repository = name.trim_end_matches(":latest");
    project.post(
        "is",
        json!({
            "apiVersion": "image.openshift.io/v1", "kind": "ImageStream",
            "metadata": {"name": "app"}, "spec": {"dockerImageRepository": repository},
        }),
    );
    project.apply(&config("web").triggered());
    settles_at(&project, 1);
    assert_has(&project.oc("get istag").succeeds(), &digest);
    assert_has(&project.oc("get istag app:latest").succeeds(), &digest);

    // The next poll is a minute away. What the manual rollout sees must not be undone by an older answer.
    let (_, digest) = push(&project, "latest", "2");
    project.oc("rollout latest dc/web").succeeds();
    settles_at(&project, 2);
    project.oc("tag app:latest app:prod").succeeds();
    assert_eq!(image_of(&project, "prod"), Some(digest));
    assert_eq!(project.get("is/app").list("/status/tags/1/items").len(), 2);
    assert_has(&project.oc("tag -d app:latest").exits(1), "deleted there");
}

#[test]
fn applying_a_stream_keeps_the_tags_that_a_command_or_a_hook_set() {
    let project = project();
    let manifest = |names: &[&str]| {
        let from = json!({"kind": "DockerImage", "name": "localhost/app:1"});
        let tag = |name| json!({"name": name, "from": from, "reference": true});
        let mut tags: Vec<_> = names.iter().map(tag).collect();
        tags.push(json!({"name": "latest"}));
        json!({
            "apiVersion": "image.openshift.io/v1", "kind": "ImageStream",
            "metadata": {"name": "app"}, "spec": {"tags": tags},
        })
        .to_string()
    };
    let tags = || {
        let stream = project.get("is/app");
        let mut names = stream.names("/spec/tags");
        names.sort();
        names.join(" ")
    };
    let apply = |names: &[&str]| {
        let mut kubectl = project.kubectl("apply -f -");
        kubectl.input(&manifest(names)).succeeds();
    };
    apply(&["a", "b"]);
    for tag in ["latest", "next"] {
        let words = format!("tag localhost/app:2 app:{tag} --reference --wait");
        project.rolloutd(&words).succeeds();
    }
    let to = json!({"kind": "ImageStreamTag", "name": "app:live"});
    let post =
        json!({"failurePolicy": "Abort", "tagImages": [{"containerName": "main", "to": to}]});
    project.deploy(&config("web").rolling(json!({ "post": post })));

    apply(&["a", "b"]);
    assert_eq!(tags(), "a b latest live next");
    apply(&["a", "c"]);
    assert_eq!(tags(), "a c latest live next");
    let mut oc = project.oc("apply -f -");
    oc.input(&manifest(&["a"])).succeeds();
    assert_eq!(tags(), "a latest live next");
    let latest = project
        .oc("get istag app:latest -o jsonpath={.tag.from.name}")
        .succeeds();
    assert_eq!(latest, "localhost/app:2");

    // A patch of the list is no apply, and means what it says.
    project.patch("is/app", json!({"spec": {"tags": [{"name": "latest"}]}}));
    assert_eq!(tags(), "latest");
}

#[test]
fn a_tag_that_has_just_been_pushed_is_promoted_and_not_the_image_before_it() {
    let project = project();
    let (name, _) = push(&project, "latest", "0");
    push(&project, "listed", "0");
    let tags = json!([
        {"name": "listed"},
        {"name": "alias", "from": {"kind": "ImageStreamTag", "name": "listed"}},
    ]);
    project.post(
        "is",
        json!({
            "apiVersion": "image.openshift.io/v1", "kind": "ImageStream", "metadata": {"name": "app"},
            "spec": {"dockerImageRepository": name.trim_end_matches(":latest"), "tags": tags},
        }),
    );
    project.apply(&config("web").triggered());
    settles_at(&project, 1);
    wait_until("the first poll", || image_of(&project, "alias").is_some());

    // The next poll is a minute away.
    for (pushed, source) in [
        ("latest", "latest"),
        ("listed", "listed"),
        ("listed", "alias"),
    ] {
        let (_, digest) = push(&project, pushed, &format!("for oc, {source}"));
        let shown = project.oc(&format!("get istag app:{source}")).succeeds();
        assert_has(&shown, &digest);
        project.oc(&format!("tag app:{source} app:prod")).succeeds();
        assert_eq!(image_of(&project, "prod"), Some(digest), "{source}");

        let (_, digest) = push(&project, pushed, &format!("for rolloutd, {source}"));
        let words = format!("tag app:{source} app:prod --wait");
        project.rolloutd(&words).succeeds();
        assert_eq!(image_of(&project, "prod"), Some(digest), "{source}");
    }

    // While the registry cannot be asked, the last poll's image is not passed off as current.
    let promoted = image_of(&project, "prod");
    project.delete("secrets/login");
    let refusal = project.oc("tag app:latest app:prod").exits(1);
    assert_has(&refusal, "has been pushed since it was last polled");
    assert_eq!(image_of(&project, "prod"), promoted);
}

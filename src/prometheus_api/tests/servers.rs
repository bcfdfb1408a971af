//! The client, on servers that misbehave or ask for a login.

use super::*;

/// A server that always gives this reply, or none. Also returns the headers that it was sent.
async fn scripted(reply: Option<(u16, String)>) -> (String, Arc<Mutex<Vec<HeaderMap>>>) {
    let sent = Arc::new(Mutex::new(vec![]));
    let log = sent.clone();
    let answer = async move |headers: HeaderMap| {
        log.lock().push(headers);
        match reply {
            Some((code, body)) => (StatusCode::from_u16(code).unwrap(), body),
            None => std::future::pending().await,
        }
    };
    (serve(post(answer)).await, sent)
}

fn values_of(header: &str, sent: &Mutex<Vec<HeaderMap>>) -> Vec<String> {
    let sent = sent.lock();
    let values = sent.iter().filter_map(|headers| headers.get(header));
    values.map(|it| it.to_str().unwrap().to_owned()).collect()
}

/// Returns the flags that name these files, and their folder.
fn saved(files: &[(&str, &str)]) -> (String, tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let mut flags = String::new();
    for (name, text) in files {
        let file = folder.path().join(name);
        std::fs::write(&file, text).unwrap();
        flags += &format!(" --prometheus-{name}-file {}", file.display());
    }
    (flags, folder)
}

#[tokio::test]
async fn a_server_that_misbehaves_leaves_the_period_open_and_is_not_quoted() {
    let reply = |code, body: &str| Some((code, body.to_owned()));
    for (reply, why) in [
        (None, "did not answer in time"),
        (reply(200, &"hunter2 ".repeat(40_000)), "it is too large"),
        (reply(200, "<html>hunter2"), "not a list of numbers"),
        (reply(400, "hunter2"), "not a list of numbers"),
        (reply(403, "hunter2"), "does not let the daemon in"),
        (reply(404, "hunter2"), "HTTP status 404"),
        (reply(503, "hunter2"), "server error"),
    ] {
        let is_silent = reply.is_none();
        let mut client = client(&scripted(reply).await.0).unwrap();
        if is_silent {
            client.deadline = Duration::from_millis(50);
        }
        let Measured::Unanswered(no_data) = threshold(&client, "queue", None).await else {
            panic!("{why}")
        };
        assert_says(&no_data.cause, why);
        assert!(!no_data.cause.contains("hunter2"));
    }
}

#[tokio::test]
async fn the_token_is_read_for_each_query_however_it_was_saved() {
    let (flag, tokens) = scripted(Some((503, String::new()))).await;
    let file = tempfile::NamedTempFile::new().unwrap();
    let flags = format!("{flag} --prometheus-token-file {}", file.path().display());
    assert_says(
        &format!("{:#}", client(&flags).err().unwrap()),
        "it is empty",
    );
    std::fs::write(&file, "first").unwrap();
    let client = client(&flags).unwrap();
    for saved in ["first\n", "\u{feff}second\r\n"] {
        std::fs::write(&file, saved).unwrap();
        threshold(&client, "queue", None).await;
    }
    assert_eq!(
        values_of("authorization", &tokens),
        ["Bearer first", "Bearer second"]
    );
}

#[tokio::test]
async fn a_server_that_needs_a_login_and_a_tenant_is_used_as_mimir_is() {
    let answer = async |headers: HeaderMap, form: String| {
        let has = |name, value| headers.get(name).is_some_and(|it| it == value);
        // That is `42:open: sesame`.
        if !has("authorization", "Basic NDI6b3Blbjogc2VzYW1l") || !has("x-scope-orgid", "a|b") {
            return Err(StatusCode::UNAUTHORIZED);
        }
        Ok(forward(&SERVER, form).await.to_string())
    };
    let flag = serve(post(answer)).await;
    scrape(
        &SERVER,
        "queue namespace=shop pod=mimir",
        (10, 300),
        0..70,
        |_| 9,
    );
    let (flags, folder) = saved(&[
        ("username", "42\n"),
        ("password", "expired\n"),
        ("headers", "Other: c\r\n\r\nX-Scope-OrgID: a|b\r\n"),
    ]);
    let client = client(&(flag + &flags)).unwrap();
    let measure = async || threshold(&client, "queue", Some("mimir")).await;
    assert_says(
        &cause_of_no_answer(measure().await),
        "does not let the daemon in",
    );
    std::fs::write(folder.path().join("password"), "open: sesame").unwrap();
    assert_eq!(measure().await, Measured::Values(vec![9.]));
    std::fs::remove_file(folder.path().join("headers")).unwrap();
    let cause = "the daemon cannot use its --prometheus-headers-file";
    assert_eq!(cause_of_no_answer(measure().await), cause);
}

#[test]
fn a_file_that_cannot_work_is_refused_at_the_start_and_is_not_quoted() {
    for (files, why) in [
        (
            &[("headers", "A: b\nhunter2")][..],
            "header 2 is not of the form Name: value",
        ),
        (
            &[("headers", "a b: hunter2")],
            "header 1 is not of the form",
        ),
        (
            &[("headers", "Content-Length: hunter2")],
            "the daemon sets itself",
        ),
        (
            &[("token", "a"), ("headers", "Authorization: hunter2")],
            "the daemon sets itself",
        ),
        (
            &[("username", "a:hunter2"), ("password", "b")],
            "cannot have a colon",
        ),
        (&[("username", "a"), ("password", "\n")], "it is empty"),
        (&[("username", "a")], "--prometheus-password-file"),
        (&[("password", "a")], "--prometheus-username-file"),
        (
            &[("token", "a"), ("username", "a"), ("password", "b")],
            "cannot be used with",
        ),
    ] {
        let (flags, _folder) = saved(files);
        let refusal = client(&format!("--prometheus http://127.0.0.1{flags}")).err();
        let refusal = format!("{:#}", refusal.unwrap());
        assert_says(&refusal, why);
        assert!(!refusal.contains("hunter2"));
    }
}

#[tokio::test]
async fn the_operators_headers_do_not_follow_a_redirect_to_another_server() {
    let (elsewhere, sent) = scripted(Some((503, String::new()))).await;
    let to = format!(
        "{}/api/v1/query",
        elsewhere.trim_start_matches("--prometheus ")
    );
    let flag = serve(post(async move || axum::response::Redirect::temporary(&to))).await;
    let (flags, _folder) = saved(&[("headers", "X-Key: hunter2")]);
    cause_of_no_answer(threshold(&client(&(flag + &flags)).unwrap(), "queue", None).await);
    assert_eq!(values_of("x-key", &sent), [""; 0]);
}

#[tokio::test]
async fn a_partial_response_is_no_data_and_its_period_is_counted_once_it_is_whole() {
    let added = Arc::new(Mutex::new(json!({})));
    let to_add = added.clone();
    let flag = serve(post(async move |form: String| {
        let mut reply = forward(&SERVER, form).await;
        json_patch::merge(&mut reply, &to_add.lock());
        reply.to_string()
    }));
    let mut watch = Watch::of("partial", errors_gate());
    watch.client = client(&flag.await).unwrap();
    watch.scrape_both(&SERVER, "", (30, 300), 0..400);
    for partial in [
        json!({"warnings": ["receive series from Addr: hunter2:10901: rpc error"]}),
        json!({"isPartial": true}),
    ] {
        *added.lock() = partial;
        let cause = cause_of_no_answer(watch.check(200).await.measured);
        assert_says(&cause, "answered only in part");
        assert!(!cause.contains("hunter2"));
        assert_eq!(watch.verdict(), GateVerdict::NoData);
    }
    *added.lock() = json!({"warnings": ["PromQL info: metric might not be a counter"]});
    watch.check(220).await;
    watch.assert_counted_since(90);
}

#[test]
fn a_flag_that_cannot_work_is_refused_at_the_start() {
    for (flags, why) in [
        ("--prometheus prometheus:9090", "begins with http"),
        ("--prometheus http://169.254.169.254", "link-local"),
        (
            "--prometheus http://a.test --prometheus-pod-label a\"b",
            "expected a letter",
        ),
        (
            "--prometheus http://a.test --prometheus-ca /dev/null",
            "no PEM certificate",
        ),
        ("--prometheus-token-file token", "--prometheus <URL>"),
    ] {
        assert_says(&format!("{:#}", client(flags).err().unwrap()), why);
    }
}

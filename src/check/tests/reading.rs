//! How files are read, before anything in them is judged.

use super::*;

#[test]
fn scalars_and_keys_are_read_as_kubectl_reads_them() {
    let read = values(
        "a: 0644\nb: [yes, Off, n, '0644']\non: 2.0\n80: 1e3\n\
         c: &c {d: 1}\ne: {<<: *c, f: 2020-01-01}",
    );
    let expected = json!({
        "a": 420,
        "b": [true, false, false, "0644"],
        "true": 2,
        "80": 1000,
        "c": {"d": 1},
        "e": {"d": 1, "f": "2020-01-01"},
    });
    assert_eq!(read, [expected]);
    assert_eq!(
        values("{\n\t\"a\": \"\\ud83d\\ude00 \\/\"\n}"),
        [json!({"a": "😀 /"})]
    );
}

#[test]
fn a_merge_overrides_the_keys_above_it_and_says_so() {
    let text = "apiVersion: example.com/v1\nkind: Thing\na: &a {x: 1, z: 1}\nb:\n  x: 2\n  <<: *a\n  z: 2\n";
    assert_eq!(values(text)[0]["b"], json!({"x": 1, "z": 2}));
    assert_eq!(found(text), [(Code::DuplicateKey, "b.x".into())]);
}

#[test]
fn what_cannot_be_read_faithfully_is_refused_with_the_remedy() {
    for (bytes, remedy) in [
        (&b"# caf\xe9\nkind: A\n"[..], "save it as UTF-8"),
        (b"commit: 1234e567", "put it in quotes"),
    ] {
        let (report, printed) = attempt(bytes, Mode::Fix).unwrap();
        assert!(report.findings[0].message.ends_with(remedy), "{report}");
        assert_eq!(printed, "");
    }
}

#[test]
fn a_misspelt_kind_does_not_pass_for_someone_elses() {
    for kind in [
        "Deploymentconfig",
        "DeploymentConfg",
        "imagestream",
        "List.",
        "Ｌｉｓｔ",
    ] {
        assert_eq!(
            found(json!({"apiVersion": "v1", "kind": kind})),
            [(Code::Invalid, "kind".into())],
            "{kind}"
        );
    }
}

#[test]
fn a_null_in_the_spec_is_dropped() {
    let mut object = config(json!({}));
    object["spec"]["selector"] = Value::Null;
    assert_eq!(only(&object).code, Code::EmptyField);
    assert_eq!(values(&fixed(object)), [config(json!({}))]);
}

#[test]
fn line_ends_and_byte_order_marks_change_nothing() {
    let windows = format!("\u{feff}{}", SHOP.replace('\n', "\r\n"));
    assert_eq!(findings(&windows), findings(SHOP));
    let wide: Vec<_> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(attempt(&wide, Mode::Fix).unwrap().1, fixed(SHOP));
}

#[test]
fn a_broken_file_is_named_by_line_and_none_of_it_is_printed() {
    let text = "apiVersion: v1\nkind: Service\n---\nkind: Service\nmetadata:\n  name: a: b\n";
    let finding = only(text);
    assert_eq!((finding.code, finding.line), (Code::Unreadable, Some(6)));
    assert_eq!(fixed(text), "");
}

#[test]
fn runaway_aliases_and_nesting_are_refused() {
    let level = |n: usize| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9));
    let aliases = format!(
        "a0: &a0 {}\n{}",
        "x".repeat(10_000),
        (1..12).map(level).collect::<String>()
    );
    for text in [aliases, "[".repeat(100_000)] {
        assert_eq!(only(text).code, Code::Unreadable);
    }
}

#[test]
fn a_repeated_key_keeps_its_last_value() {
    let text = "apiVersion: v1\nkind: ConfigMap\ndata:\n  a: first\n  b: other\n  a: last\n";
    let finding = only(text);
    assert_eq!((finding.code, finding.line), (Code::DuplicateKey, Some(6)));
    assert_eq!(
        fixed(text),
        "apiVersion: v1\nkind: ConfigMap\ndata:\n  b: other\n  a: last\n"
    );
}

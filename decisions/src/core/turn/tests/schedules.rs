//! When a freeze is in force.

use super::*;

#[test]
fn a_schedule_follows_its_time_zone_and_a_duration_is_elapsed_time() {
    let weekend =
        json!([{"schedule": "0 16 * * FRI", "duration": "64h", "timeZone": "Europe/Berlin"}]);
    let night = json!([{"schedule": "30 2 * * *", "duration": "1h", "timeZone": "Europe/Berlin"}]);
    // In 2027, Berlin's clocks go forward on 28 March, and back on 31 October.
    for (freezes, now, until) in [
        (&weekend, "2027-01-15T14:59:59.9Z", None),
        (
            &weekend,
            "2027-01-15T15:00:00.2Z",
            Some("Mon 2027-01-18 08:00 CET"),
        ),
        (
            &weekend,
            "2027-01-18T06:59:59.9Z",
            Some("Mon 2027-01-18 08:00 CET"),
        ),
        (&weekend, "2027-01-18T07:00:00Z", None),
        (
            &weekend,
            "2027-03-28T12:00:00Z",
            Some("Mon 2027-03-29 09:00 CEST"),
        ),
        (
            &weekend,
            "2027-04-02T14:00:00Z",
            Some("Mon 2027-04-05 08:00 CEST"),
        ),
        (
            &weekend,
            "2027-10-31T12:00:00Z",
            Some("Mon 2027-11-01 07:00 CET"),
        ),
        (
            &night,
            "2027-03-28T01:10:00Z",
            Some("Sun 2027-03-28 04:00 CEST"),
        ),
        (
            &night,
            "2027-10-31T01:10:00Z",
            Some("Sun 2027-10-31 02:30 CET"),
        ),
        (&night, "2027-10-31T01:40:00Z", None),
    ] {
        let expected = until.map(|it| format!("releases are frozen until {it}"));
        assert_eq!(hold_at(freezes.clone(), now), expected, "at {now}");
    }
}

#[test]
fn freezes_that_follow_one_another_count_as_one() {
    let days = json!([
        {"schedule": "0 0 * * sat,SUN", "duration": "1d", "reason": "weekend"},
        {"from": "2027-01-18T00:00:00Z", "until": "2027-01-18T12:00:00+01:00", "reason": "audit"},
    ]);
    assert_says(
        &hold_at(days, "2027-01-16T09:00:00Z").unwrap(),
        "until Mon 2027-01-18 11:00 UTC (weekend, then audit)",
    );
    let always = json!([{"schedule": "* * * * *", "duration": "1h"}]);
    assert_says(
        &hold_at(always, "2027-01-16T09:00:00Z").unwrap(),
        "one freeze follows another",
    );
}

#[test]
fn each_fault_of_a_freeze_is_named() {
    let at = |schedule: &str| json!({"schedule": schedule, "duration": "1h"});
    for (freeze, words) in [
        (json!({}), "needs either schedule and duration"),
        (json!({"schedule": "0 0 * * *"}), "needs either"),
        (
            json!({"until": "2027-01-01T00:00:00Z", "timeZone": "UTC"}),
            "needs either",
        ),
        (at("0 24 * * *"), "such as 0 16 * * FRI"),
        (at("0 16 * * FRI-MON"), "a range has to go upwards"),
        (at("0 0 0 * * *"), "such as 0 16 * * FRI"),
        (at("0 20-4 * * *"), "the schedule \"0 20-4 * * *\" is wrong"),
        (merged(at("0 0 * * *"), json!({"duration": 0})), "end later"),
        (
            merged(at("0 0 * * *"), json!({"timeZone": "Europe/Berln"})),
            "Europe/Berln",
        ),
        (json!({"until": "Monday"}), "is no time"),
        (
            json!({"from": "2027-01-02T00:00:00Z", "until": "2027-01-01T00:00:00Z"}),
            "end later",
        ),
    ] {
        assert_says(
            &hold_at(json!([freeze]), "2020-01-01T12:00:00Z").unwrap(),
            words,
        );
    }
}

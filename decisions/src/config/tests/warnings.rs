//! What the API server warns of when it creates a revision.

use super::*;

const UNKNOWN: &str = r#"unknown field "spec.template.spec.containers[0].readynessProbe""#;

#[test]
fn a_warning_is_told_once_and_stays_in_the_status_until_a_revision_has_none() {
    let mut world = settled(json!({}));
    world.warn_of(&[UNKNOWN]).set_image("shop:2").reconcile();
    world.restart().set_phase("web-2", Complete).reconcile();
    assert_eq!(world.status().warnings, [UNKNOWN]);
    assert_eq!(
        world.events(EventReason::TemplateWarning),
        [format!(
            r#"The API server warns about the template of "web-2": {UNKNOWN}"#
        )]
    );

    world.warn_of(&[]).set_image("shop:3").reconcile();
    assert_eq!(world.status().latest_version, 3);
    assert_eq!(world.status().warnings, [""; 0]);
}

#[test]
fn a_flood_of_warnings_is_cut_short() {
    let mut world = settled(json!({}));
    let long = "x".repeat(5000);
    world
        .warn_of(&[long.as_str(); 100])
        .set_image("shop:2")
        .reconcile();
    let warnings = world.status().warnings;
    assert_eq!((warnings.len(), warnings[0].len()), (10, 1000));
}

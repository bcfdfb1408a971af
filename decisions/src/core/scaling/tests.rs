use serde_json::json;

use super::{Scaling, Target};
use crate::api::{Bounds, Phase};
use crate::testing::fixtures::World;

/// The last good revision, a failed one and the new one, each as its size and how many of its pods
/// are ready.
fn scene(revisions: [(u32, usize); 3]) -> World {
    let mut world = World::new(json!({}));
    for (name, (size, ready)) in ["web-1", "web-2", "web-3"].into_iter().zip(revisions) {
        for pod in world
            .add_revision(Phase::Complete, size)
            .replicas(name)
            .iter()
            .skip(ready)
        {
            world.set_ready(&pod.id.name, false);
        }
    }
    world.sync_all();
    world
}

/// The sizes after one move towards four new pods, with five at most and three available.
fn moved(world: &World) -> Vec<u32> {
    moved_towards(world, 0, 4)
}

fn moved_towards(world: &World, old: u32, new: u32) -> Vec<u32> {
    let revisions = world.revisions();
    let scaling = Scaling {
        to: Target::new(&revisions[2], new),
        from: Some(Target::new(&revisions[0], old)),
        other_revisions: vec![&revisions[1]],
        bounds: Bounds {
            ceiling: 5,
            floor: 3,
        },
    };
    let mut sizes = world.sizes();
    for Target { revision, size } in scaling.next() {
        sizes[revision.number as usize - 1] = size;
    }
    sizes
}

#[test]
fn a_split_is_reached_and_held_although_the_floor_would_allow_fewer_pods() {
    assert_eq!(
        moved_towards(&scene([(4, 4), (0, 0), (0, 0)]), 3, 1),
        [3, 0, 1]
    );
    assert_eq!(
        moved_towards(&scene([(3, 3), (0, 0), (1, 1)]), 3, 1),
        [3, 0, 1]
    );
}

#[test]
fn two_revisions_that_both_grow_share_the_room_under_the_ceiling() {
    assert_eq!(
        moved_towards(&scene([(1, 1), (1, 1), (1, 1)]), 3, 2),
        [2, 1, 2]
    );
}

#[test]
fn neither_side_of_a_split_gives_up_a_pod_that_the_floor_needs() {
    assert_eq!(
        moved_towards(&scene([(2, 0), (0, 0), (3, 3)]), 3, 1),
        [2, 0, 3]
    );
    assert_eq!(
        moved_towards(&scene([(3, 3), (0, 0), (2, 0)]), 1, 3),
        [3, 0, 2]
    );
}

#[test]
fn a_move_uses_both_bounds_but_not_the_room_that_it_is_only_now_making() {
    assert_eq!(moved(&scene([(4, 4), (0, 0), (0, 0)])), [3, 0, 1]);
}

#[test]
fn only_available_new_pods_release_old_ones() {
    assert_eq!(moved(&scene([(3, 3), (0, 0), (2, 0)])), [3, 0, 2]);
    assert_eq!(moved(&scene([(3, 3), (0, 0), (2, 2)])), [1, 0, 2]);
}

#[test]
fn a_failed_revision_keeps_only_the_available_pods_that_the_floor_needs() {
    assert_eq!(moved(&scene([(3, 3), (2, 2), (0, 0)])), [3, 0, 0]);
    assert_eq!(moved(&scene([(2, 2), (3, 3), (0, 0)])), [2, 1, 0]);
    assert_eq!(moved(&scene([(1, 1), (4, 1), (0, 0)])), [1, 1, 0]);
}

#[test]
fn the_last_good_revisions_unready_pods_are_kept_while_they_are_needed() {
    assert_eq!(moved(&scene([(4, 0), (0, 0), (1, 0)])), [3, 0, 1]);
    assert_eq!(moved(&scene([(1, 0), (0, 0), (4, 3)])), [0, 0, 4]);
}

#[test]
fn an_oversized_target_shrinks_and_one_that_is_merely_over_the_ceiling_does_not() {
    assert_eq!(moved(&scene([(0, 0), (0, 0), (9, 9)])), [0, 0, 4]);
    assert_eq!(moved(&scene([(3, 3), (0, 0), (4, 0)])), [3, 0, 4]);
}

#[test]
fn nothing_moves_on_counts_from_before_a_resize() {
    for name in ["web-1", "web-2", "web-3"] {
        let mut world = scene([(4, 4), (0, 0), (0, 0)]);
        world.scale(name, 2);
        assert_eq!(moved(&world), world.sizes(), "{name}");
    }
}

#[test]
fn a_target_that_is_alone_needs_no_counts() {
    assert_eq!(
        moved(scene([(0, 0), (0, 0), (1, 1)]).scale("web-3", 2)),
        [0, 0, 4]
    );
}

//! The tutorial, on a real node.

use crate::kit::*;

#[test]
#[ignore = "needs root: run by `make test-in-cluster`"]
fn the_tutorials_commands_do_what_it_says() {
    Guide::page("docs/tutorial.md")
        .with("IMAGE", "localhost/app:1")
        .run(&super::project());
}

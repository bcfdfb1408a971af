#!/usr/bin/env bash
# Builds the static release binary from a source tree, and prints its path.
#
# Usage: scripts/static-binary.sh SOURCE-FOLDER TARGET-FOLDER [RUST-TARGET]
set -euo pipefail

if (($# < 2 || $# > 3)); then
    echo "usage: scripts/static-binary.sh SOURCE-FOLDER TARGET-FOLDER [RUST-TARGET]" >&2
    exit 1
fi

# Naming the target keeps the static flag away from build scripts and procedural macros.
target=${3:-$(rustc --print host-tuple)}
RUSTFLAGS="${RUSTFLAGS:-} -C target-feature=+crt-static" \
    cargo build --release --locked --bin rolloutd --target "$target" \
    --manifest-path "$1/Cargo.toml" --target-dir "$2"
echo "$2/$target/release/rolloutd"

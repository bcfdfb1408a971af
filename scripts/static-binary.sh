#!/usr/bin/env bash
# Builds the static release binary from a source tree, and prints its path.
#
# Usage: scripts/static-binary.sh SOURCE-FOLDER TARGET-FOLDER [RUST-TARGET]
set -euo pipefail

if (($# < 2 || $# > 3)); then
    echo "usage: scripts/static-binary.sh SOURCE-FOLDER TARGET-FOLDER [RUST-TARGET]" >&2
    exit 1
fi

# A baseline is linked as its own commit says, and an early one has no such script.
layout=$(realpath "$1")/scripts/cold-code.ld
linking=()
if [[ -f $layout ]]; then
    linking=(-C link-arg=-T -C "link-arg=$layout")
fi

# Naming the target keeps the static flag away from build scripts and procedural macros.
target=${3:-$(rustc --print host-tuple)}
RUSTFLAGS="${RUSTFLAGS:-} -C target-feature=+crt-static" \
    cargo rustc --release --locked --bin rolloutd --target "$target" \
    --manifest-path "$1/Cargo.toml" --target-dir "$2" -- "${linking[@]}"
echo "$2/$target/release/rolloutd"

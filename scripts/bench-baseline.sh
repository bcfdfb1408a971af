#!/usr/bin/env bash
# Builds the static release binary of a commit under target/baseline, and prints its path.
# It reuses the compiled dependencies of the current release build, if there is one.
#
# Usage: scripts/bench-baseline.sh COMMIT
set -euo pipefail

root=$(dirname "$(dirname "$(realpath "$0")")")
target_dir=${CARGO_TARGET_DIR:-$root/target}

fail() {
    echo "bench-baseline.sh: $*" >&2
    exit 1
}

# The compiled dependencies are copied, and the folder is not shared. Cargo takes both source trees
# for the same package and compares only file times, so it would pass one's binary off as the other's.
prepare() {
    local work=$1 target built
    target=$(rustc --print host-tuple)
    rm -rf "$work"
    mkdir -p "$work/source" "$work/target/$target"
    git -C "$root" archive "$commit" | tar --extract --touch --directory "$work/source"
    for built in release "$target/release"; do
        if [[ -d $target_dir/$built ]]; then
            cp --archive --reflink=auto "$target_dir/$built" "$work/target/$built"
        fi
    done
    # Cargo cleans only a folder that is marked as a cache.
    echo "Signature: 8a477f597d28d172789f06886806bc55" >"$work/target/CACHEDIR.TAG"
    cargo clean --quiet --locked --release --workspace --target "$target" \
        --manifest-path "$work/source/Cargo.toml" --target-dir "$work/target"
}

(($# == 1)) || fail "usage: scripts/bench-baseline.sh COMMIT"
commit=$(git -C "$root" rev-parse --quiet --verify --end-of-options "$1^{commit}") ||
    fail "$1 is not a commit of this repository"

folder=$target_dir/baseline/$commit
if [[ ! -d $folder ]]; then
    prepare "$folder.partial"
    mv "$folder.partial" "$folder"
fi
"$root/scripts/static-binary.sh" "$folder/source" "$folder/target"

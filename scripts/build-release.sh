#!/usr/bin/env bash
# Builds rolloutd as it was at a commit, and prints the binary's path. A commit is built only once.
#
# Usage: scripts/build-release.sh COMMIT
set -euo pipefail

fail() {
    echo "build-release.sh: $*" >&2
    exit 1
}

[ $# -eq 1 ] || fail "usage: scripts/build-release.sh COMMIT"
root=$(dirname "$(dirname "$(realpath "$0")")")
commit=$(git -C "$root" rev-parse --quiet --verify "$1^{commit}") ||
    fail "there is no commit $1; in a shallow clone run: git fetch --unshallow"

target=$(realpath -m "${CARGO_TARGET_DIR:-$root/target}")
releases=$target/releases
binary=$releases/$commit/rolloutd
# Cargo gives both versions' files the same names, so they cannot share a target directory.
build=$releases/build

# Cargo checks each copied dependency, and compiles again only those that differ.
copy_compiled_dependencies() {
    mkdir -p "$build/debug"
    tar -C "$target/debug" --create --format posix --exclude '*rolloutd[-_]*' --exclude '*testbed-*' \
        --exclude 'it-*' .fingerprint build deps | tar -C "$build/debug" --extract
}

build_binary() {
    local source=$releases/source
    rm -rf "$source"
    mkdir -p "$source" "$releases/$commit"
    # With the commit's own file times, Cargo would take an earlier build for an up-to-date one.
    git -C "$root" archive "$commit" | tar -C "$source" --extract --touch
    cargo build --locked --workspace --bin rolloutd \
        --manifest-path "$source/Cargo.toml" --target-dir "$build" >&2
    cp "$build/debug/rolloutd" "$binary.partial"
    mv "$binary.partial" "$binary"
    rm -rf "$source"
}

mkdir -p "$releases"
exec 9>"$releases/lock"
flock 9
if [ ! -x "$binary" ]; then
    if [ ! -d "$build" ] && [ -d "$target/debug/deps" ]; then
        copy_compiled_dependencies
    fi
    build_binary
fi
echo "$binary"

#!/usr/bin/env bash
# Builds the container image, with no Docker engine, into target/image/rolloutd.tar (an OCI archive).
#
# Usage: scripts/image.sh [IMAGE]
# ROLLOUTD_BINARY may name a static binary to use instead of building one.
set -euo pipefail

image=${1:-localhost/rolloutd:dev}
root=$(dirname "$(dirname "$(realpath "$0")")")
archive=$root/target/image/rolloutd.tar

fail() {
    echo "image.sh: $*" >&2
    exit 1
}

require() {
    command -v "$1" >/dev/null || fail "$1 is missing: install $2"
}

private_buildah() {
    buildah --root "$work/storage" --runroot "$work/run" --storage-driver vfs "$@"
}

remove_work() {
    # Rootless storage may hold files of other user ids, which only buildah can delete.
    private_buildah rmi --all --force >/dev/null 2>&1 || true
    chmod -R u+w "$work"
    rm -rf "$work"
}

[[ $# -le 1 && $image != -* ]] || fail "usage: scripts/image.sh [IMAGE]"
require buildah "the package buildah"
require readelf "the package binutils"

target_dir=${CARGO_TARGET_DIR:-$root/target}
binary=${ROLLOUTD_BINARY:-}
if [[ -z $binary ]]; then
    require cargo "Rust, with the package rustup or from https://rustup.rs"
    binary=$("$root/scripts/static-binary.sh" "$root" "$target_dir")
fi
headers=$(readelf --program-headers "$binary") || fail "$binary is not a Linux program"
[[ $headers != *INTERP* ]] || fail "$binary is not static, and the image has no libraries"

work=$(mktemp -d)
trap remove_work EXIT
install -D -m 755 "$binary" "$work/context/bin/rolloutd"
ln -s rolloutd "$work/context/bin/openshift-deploy"

private_buildah build --quiet --isolation chroot --format oci --iidfile "$work/id" \
    --file "$root/Containerfile" "$work/context" >/dev/null
private_buildah push --quiet "$(<"$work/id")" "oci-archive:$work/image.tar:$image"
install -D -m 644 "$work/image.tar" "$archive"
echo "Wrote $image to $archive"

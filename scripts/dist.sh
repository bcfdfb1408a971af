#!/usr/bin/env bash
# Builds a release into target/dist: a static binary for amd64 and for arm64, one image for both,
# the packaged chart, and their checksums.
#
# Usage: scripts/dist.sh [REPOSITORY:TAG]
set -euo pipefail

root=$(dirname "$(dirname "$(realpath "$0")")")
target_dir=${CARGO_TARGET_DIR:-$root/target}
dist=$root/target/dist
declare -A processors=([amd64]=x86_64 [arm64]=aarch64)

fail() {
    echo "dist.sh: $*" >&2
    exit 1
}

require() {
    command -v "$1" >/dev/null || fail "$1 is missing: install $2"
}

# All is checked first, because each build takes minutes.
require buildah "the package buildah"
require helm "Helm, from https://helm.sh"
for processor in "${processors[@]}"; do
    require "$processor-linux-gnu-gcc" "Debian's gcc-${processor//_/-}-linux-gnu, with the packages that it recommends"
    target=$processor-unknown-linux-gnu
    [[ -d $(rustc --print target-libdir --target "$target") ]] || fail "run: rustup target add $target"
done

version=$(cargo pkgid --manifest-path "$root/Cargo.toml" -p rolloutd)
version=${version##*[#@]}
ROLLOUTD_COMMIT=$(git -C "$root" describe --always --dirty --abbrev=12 --exclude '*')
export ROLLOUTD_COMMIT

rm -rf "$dist"
binaries=
for architecture in amd64 arm64; do
    processor=${processors[$architecture]}
    if [[ $processor != "$(uname -m)" ]]; then
        export "CARGO_TARGET_${processor^^}_UNKNOWN_LINUX_GNU_LINKER=$processor-linux-gnu-gcc"
    fi
    built=$("$root/scripts/static-binary.sh" "$root" "$target_dir" "$processor-unknown-linux-gnu")
    install -D -m 755 "$built" "$dist/rolloutd-$version-linux-$architecture"
    binaries+=${binaries:+:}$built
done

ROLLOUTD_BINARY=$binaries ROLLOUTD_ARCHIVE=$dist/rolloutd-$version-image.tar "$root/scripts/image.sh" "$@"

# The packaged chart names the image, so that it installs with no values.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp --recursive --dereference "$root/deploy/chart" "$work/chart"
image=${1:-localhost/rolloutd:dev}
if [[ $image != localhost/* ]]; then
    sed --in-place --expression "s|^  repository: \"\"$|  repository: ${image%:*}|" \
        --expression "s|^  tag: \"\"$|  tag: \"${image##*:}\"|" "$work/chart/values.yaml"
fi
helm package "$work/chart" --destination "$dist"
(cd "$dist" && sha256sum rolloutd-* >SHA256SUMS)
echo "Wrote release $version, of commit $ROLLOUTD_COMMIT, to $dist"

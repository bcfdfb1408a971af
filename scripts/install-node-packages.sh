#!/usr/bin/env bash
# Installs the Debian packages that scripts/image.sh and the tests' real node need, if any is missing.
# No service is started or enabled.
#
# Usage: scripts/install-node-packages.sh [FURTHER-PACKAGE...]
set -euo pipefail

fail() {
    echo "install-node-packages.sh: $*" >&2
    exit 1
}

installed() {
    [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]
}

packages=(binutils buildah busybox-static containernetworking-plugins iproute2 util-linux "$@")
command -v apt-get >/dev/null ||
    fail "this is not a Debian system: install the likes of ${packages[*]} containerd runc"
# Docker's own package has both programs, and apt would remove it to make room for Debian's.
installed containerd.io || packages+=(containerd runc)

missing=()
for package in "${packages[@]}"; do
    installed "$package" || missing+=("$package")
done
((${#missing[@]})) || exit 0
((EUID == 0)) || fail "run this as root to install ${missing[*]}"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Packages start and enable their services through these helpers. Shadowing them for this one run,
# unlike a policy-rc.d file, leaves nothing to undo if the run is killed.
for helper in invoke-rc.d update-rc.d deb-systemd-invoke deb-systemd-helper; do
    ln -s /bin/true "$work/$helper"
done

export DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1
apt-get update -qq
apt-get install -qq --yes --no-install-recommends \
    -o "DPkg::Path=$work:/usr/sbin:/usr/bin:/sbin:/bin" "${missing[@]}"

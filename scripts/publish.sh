#!/usr/bin/env bash
# Pushes what `make dist IMAGE=REGISTRY/rolloutd:VERSION` has built: the image to that name, and the
# chart to REGISTRY/charts. Log skopeo and Helm in to the registry first.
#
# Usage: scripts/publish.sh IMAGE [FLAG-OF-HELM-PUSH...]
set -euo pipefail

if (($# < 1)); then
    echo "usage: scripts/publish.sh IMAGE [FLAG-OF-HELM-PUSH...]" >&2
    exit 1
fi
image=$1
cd "$(dirname "$(realpath "$0")")/../target/dist"

sha256sum --check --quiet SHA256SUMS
# The chart goes last, so that it never names an image that is not there.
skopeo copy --all "oci-archive:$(echo rolloutd-*-image.tar)" "docker://$image"
helm push rolloutd-*.tgz "oci://${image%/*}/charts" "${@:2}"

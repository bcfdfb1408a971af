#!/bin/sh
# Stands in for the deployer's image, so that each namespace can choose its own build of rolloutd.
# It is run through a link, in a folder that has a link to the chosen build for each namespace.
choice=${0%/*}/$OPENSHIFT_DEPLOYMENT_NAMESPACE
exec "$choice" "$@"

#!/bin/sh
# Stands in for a conda client in tests: it records its command line in the environment it creates.
set -eu
call="$0 $*"
while [ "$1" != --prefix ]; do shift; done
mkdir -p "$2/bin"
echo "$call" >"$2/bin/call"

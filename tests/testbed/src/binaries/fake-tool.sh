#!/bin/sh
# Stands in for an installed tool in tests: it prints the version that is in the file beside it.
cat "$0.version"

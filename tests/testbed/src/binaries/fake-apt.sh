#!/bin/sh
# Stands in for apt-get and dpkg-deb in tests. The mirror is the folder "mirror" beside the one that
# holds the link to this script, and each package in it is a tar file.
set -eu
mirror=${0%/*}/../mirror

fail() {
    echo "E: $*" >&2
    exit 100
}

if [ "${0##*/}" = dpkg-deb ]; then
    mkdir "$3"
    exec tar --extract --file "$2" --directory "$3"
fi

# Like the real one for a user who is not root, it works only with package lists of its own.
lists=$(sed -n 's/^Dir::State::lists "\(.*\)";$/\1/p' "$2")
[ -d "$lists/partial" ] || fail "Could not open lock file"
case $3 in
update)
    ls "$mirror" >"$lists/Packages"
    [ ! -e "$mirror/broken-source" ] || fail "A repository is not signed"
    ;;
download)
    grep -qx "$4.deb" "$lists/Packages" || fail "Unable to locate package $4"
    cp "$mirror/$4.deb" .
    ;;
*) fail "Invalid operation $3" ;;
esac

#!/usr/bin/env bash
# Runs a command in network, mount and process namespaces of its own, where it can start a
# Kubernetes node. No traffic leaves them, and all that the node makes ends with the command.
#
# Usage (as root): scripts/sandbox.sh COMMAND [ARGUMENT...]
set -euo pipefail

fail() {
    echo "sandbox.sh: $*" >&2
    exit 125
}

require() {
    command -v "$1" >/dev/null || fail "$1 is missing: install the package $2"
}

# Prints the folder of this process's cgroup in each mounted hierarchy.
own_cgroups() {
    local mount type options controllers path
    findmnt --list --noheadings --types cgroup,cgroup2 --output TARGET,FSTYPE,OPTIONS |
        while read -r mount type options; do
            while IFS=: read -r _ controllers path; do
                if [[ $type == cgroup2 && -z $controllers || ,$options, == *,"$controllers",* ]]; then
                    echo "$mount${path%/}"
                fi
            done </proc/self/cgroup
        done
}

# runc makes a cgroup for each container, below its own (v1) or beside it (v2). Starting two levels
# down puts them all in one tree that can be removed, and under the caller's limits.
enter_cgroups() {
    local tree folder setting
    for tree in "${cgroups[@]}"; do
        for folder in "$tree" "$tree/command"; do
            mkdir "$folder"
            # A new v1 cpuset is empty, and takes no process.
            if [[ -e $folder/cpuset.effective_cpus ]]; then
                for setting in cpuset.cpus cpuset.mems; do
                    cat "$folder/../$setting" >"$folder/$setting"
                done
            fi
        done
        echo "$BASHPID" >"$tree/command/cgroup.procs"
    done
}

# A cgroup is busy until the kernel has finished killing its processes.
remove_cgroups() {
    local tree deadline=$((SECONDS + 30))
    for tree in "${cgroups[@]}"; do
        while [[ -d $tree ]] && ! find "$tree" -depth -type d -delete 2>/dev/null; do
            ((SECONDS < deadline)) || fail "cannot remove $tree"
            sleep 0.05
        done
    done
}

(($#)) || fail "usage: scripts/sandbox.sh COMMAND [ARGUMENT...]"
((EUID == 0)) || fail "only root can make the namespaces"
require ip iproute2
require unshare util-linux
require setpriv util-linux

name=rolloutd-sandbox-$$-$RANDOM
mapfile -t cgroups < <(own_cgroups | sed "s|\$|/$name|")

# The pipe closes however this script ends, even by SIGKILL.
exec {lifeline}> >(
    trap '' HUP INT TERM
    read -r _ || true
    remove_cgroups
)
janitor=$!

# In the background, so that a signal is handled at once. `env` undoes the shell's habit of making
# background commands ignore interrupts.
(
    enter_cgroups
    exec env --default-signal=INT,QUIT setpriv --pdeathsig KILL \
        unshare --net --mount --pid --fork --mount-proc --kill-child \
        "$(dirname "$(realpath "$0")")/sandbox-init.sh" "$@"
) <&0 {lifeline}>&- &
sandbox=$!

# A signal interrupts the wait, which then returns the usual 128 plus its number.
trap 'kill -s KILL "$sandbox"' HUP INT TERM
status=0
wait "$sandbox" || status=$?
trap '' HUP INT TERM
wait "$sandbox" 2>/dev/null || true

exec {lifeline}>&-
wait "$janitor" || true
exit "$status"

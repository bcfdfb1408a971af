#!/usr/bin/env bash
# The first process in the namespaces that sandbox.sh makes: it prepares them and runs the command.
set -euo pipefail

if (($$ != 1)); then
    echo "sandbox-init.sh: only scripts/sandbox.sh may run this" >&2
    exit 125
fi

state=/run/rolloutd-sandbox

prepare_mounts() {
    mount -t tmpfs -o mode=755 tmpfs /run
    mount -t tmpfs -o mode=755 tmpfs /var/log
    mkdir -p "$state"/{tmp,upper,work,tunables}
    chmod 1777 "$state/tmp"

    # The overlay lets the node's fixed folders be made without making them on the machine.
    mount -t overlay -o "lowerdir=/var/lib,upperdir=$state/upper,workdir=$state/work" overlay /var/lib
    local folder
    for folder in /var/lib/cni /var/lib/kubelet; do
        mkdir -p "$folder"
        mount -t tmpfs -o mode=755 tmpfs "$folder"
    done

    # Where both cgroup versions are mounted, runc would put folders at the root of the unused v2
    # hierarchy, outside the tree that sandbox.sh removes.
    if mountpoint --quiet /sys/fs/cgroup/unified; then
        umount /sys/fs/cgroup/unified
    fi

    # The kubelet and the containers pass volume mounts to each other under here.
    mount --make-rshared /run
}

# These belong to the whole machine. Shown the values it wants, the kubelet does not write them.
mask_tunables() {
    local setting name
    for setting in \
        kernel/keys/root_maxbytes=25000000 kernel/keys/root_maxkeys=1000000 \
        kernel/panic=10 kernel/panic_on_oops=1 vm/overcommit_memory=1 vm/panic_on_oom=0; do
        name=${setting%=*}
        echo "${setting#*=}" >"$state/tunables/${name##*/}"
        mount --bind "$state/tunables/${name##*/}" "/proc/sys/$name"
    done
}

prepare_network() {
    local bridge=pods0 node=10.244.0.1 api=10.96.0.1
    ip link set lo up
    # There is no kube-proxy, so the API server answers at its Service's address itself.
    ip address add "$api/32" dev lo
    # Without a fixed address the bridge borrows one from a pod, and changes it when that pod goes.
    ip link add "$bridge" address 02:00:0a:f4:00:01 type bridge
    ip address add "$node/16" dev "$bridge"
    ip link set "$bridge" up
    ip route add default dev "$bridge"

    # The testbed crate reads this.
    cat >"$state/network.json" <<EOF
{
  "bridge": "$bridge",
  "node_address": "$node",
  "pod_subnet": "10.244.0.0/16",
  "api_address": "$api",
  "service_subnet": "10.96.0.0/16"
}
EOF
}

prepare_mounts
mask_tunables
prepare_network

# Temporary files go to a private mount, as no clean-up gets to run once the namespaces end.
export TMPDIR=$state/tmp
# No `exec`: the first process has to reap the orphans that containers leave.
"$@" || exit
exit 0

#!/usr/bin/env bash
# Runs a command in namespaces of its own, with no route out, and ends all that it started. Exits 77 if it cannot.
set -euo pipefail

namespaces=(unshare --net --uts --pid --fork --kill-child --mount-proc)
((EUID == 0)) || namespaces+=(--map-root-user)
# The machine's name leads to an address other than loopback, as on a network, so that a listener there can be noticed.
set_up='ip link set lo up && ip address add 192.0.2.1/32 dev lo && hostname 192.0.2.1'
export PATH=$PATH:/usr/sbin:/sbin

if ! problem=$("${namespaces[@]}" sh -c "$set_up" 2>&1); then
  echo "cannot make a network namespace: $problem" >&2
  exit 77
fi
# The shell stays as the first process, to reap orphans.
exec "${namespaces[@]}" bash -c "$set_up"' && "$@"; exit $?' isolated "$@"

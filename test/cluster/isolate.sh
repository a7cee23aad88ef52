#!/usr/bin/env bash
# Runs a command in private namespaces, where the machine's files are read-only and only loopback exists.
# When the command ends, the kernel ends every process that it started and drops all that they wrote.
set -euo pipefail
export PATH=$PATH:/usr/sbin:/sbin
namespaces=(--mount --net --pid --ipc --uts --cgroup --fork --kill-child --mount-proc)

lacks() {
  if [[ ${CI-} == true ]]; then
    echo "The cluster tier needs $1." >&2
    exit 1
  fi
  echo "SKIPPED: the cluster tier needs $1." >&2
  exit 0
}

if [[ $$ != 1 || ${WINCSI_TEST_ISOLATION-} != entering ]]; then
  [[ $(uname) == Linux && $EUID == 0 ]] || lacks 'root on Linux'
  for tool in unshare findmnt ip; do command -v "$tool" >/dev/null || lacks "$tool, which is not on PATH"; done
  unshare "${namespaces[@]}" true || lacks 'the right to make namespaces'
  [[ ! $(pwd -P)/ =~ ^/(run|var/lib|var/log)/ ]] || lacks 'a checkout outside /run, /var/lib and /var/log'
  WINCSI_TEST_ISOLATION=entering exec unshare "${namespaces[@]}" bash "$0" "$@"
fi

findmnt --raw --noheadings --options rw --output TARGET | grep -Ev '^/(proc|dev|dev/.*)$' | while read -r escaped; do
  mount --no-mtab -o remount,bind,ro "$(printf %b "$escaped")"
done
for folder in /run /var/lib /var/log; do mount --no-mtab -t tmpfs -o mode=755 scratch "$folder"; done
mkdir /run/tmp

# kubelet sets these for the whole kernel unless they already have its values, so it is shown files that do.
mount --no-mtab --bind -o ro /proc/sys /proc/sys
while read -r setting value; do
  shown=$(mktemp -p /run/tmp)
  echo "$value" >"$shown"
  mount --no-mtab --bind "$shown" "/proc/sys/$setting"
done <<SETTINGS
kernel/keys/root_maxbytes 25000000
kernel/keys/root_maxkeys 1000000
kernel/panic 10
kernel/panic_on_oops 1
vm/overcommit_memory 1
vm/panic_on_oom 0
SETTINGS

mount --make-rshared /
ip link set lo up
# As process 1, this shell stays to collect the orphans that containerd's shims become.
trap 'exit 130' INT TERM
HOME=/run/tmp TMPDIR=/run/tmp KUBECONFIG=/run/cluster/kubeconfig WINCSI_TEST_ISOLATION=entered "$@" &
wait $!

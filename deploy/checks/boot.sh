#!/usr/bin/env bash
# Boots the systemd of a root folder in new namespaces, runs a command there, and stops it.
# usage: deploy/checks/boot.sh ROOT COMMAND...
set -euo pipefail
root=$1

if (($$ == 1)); then
  mount --bind "$root" "$root"
  cd "$root"
  mount -t proc proc proc
  mount --bind -o ro proc/sys proc/sys
  mount -t sysfs -o ro sysfs sys
  mount -t cgroup2 cgroup2 sys/fs/cgroup
  # Nothing in there is to touch this machine's devices, console, clock or kernel.
  mount -t tmpfs -o mode=755 dev dev
  cp -a /dev/{null,zero,full,random,urandom} dev
  mount -t tmpfs none lib/systemd/system/sysinit.target.wants
  pivot_root . mnt
  hash -r
  umount --lazy /mnt
  exec setpriv --bounding-set=-audit_control,-audit_read,-sys_boot,-sys_module,-sys_rawio,-sys_time \
    env -i container=oned-check /lib/systemd/systemd --unit=basic.target
fi

group=$(findmnt --first-only --noheadings --output TARGET --types cgroup2)
group+=$(sed -n 's/^0:://p' /proc/self/cgroup)/oned-check-$$
mkdir "$group"
(
  echo $BASHPID > "$group/cgroup.procs"
  exec unshare --cgroup --ipc --mount --net --pid --uts --kill-child "$0" "$root"
) &
booted=$!
disown
stop() {
  kill -KILL $booted
  while grep -q 'populated 1' "$group/cgroup.events"; do sleep 0.1; done
  find "$group" -depth -type d -delete
}
trap stop EXIT

inside() { nsenter --all --target "$(pgrep --parent $booted)" env -i PATH=/usr/sbin:/usr/bin "$@"; }
for _ in {1..300}; do
  ! inside systemctl --quiet is-active basic.target 2> /dev/null || break
  sleep 0.2
done
inside "${@:2}"

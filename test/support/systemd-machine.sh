#!/bin/sh
# Starts the system's own systemd on an overlay of this machine, as the first process of new namespaces.
# Whatever it writes stays in memory. $1 is an empty folder, and each later pair is a name under /opt and what appears there.
set -eu
PATH=/usr/sbin:/usr/bin:/sbin:/bin
[ $$ = 1 ] || { echo 'Run this in namespaces of its own.' >&2; exit 2; }

mount -t tmpfs -o size=1500m tmpfs "$1"
cd "$1"
mkdir upper work root
mount -t overlay overlay -o lowerdir=/,upperdir=upper,workdir=work root
cd root
empty() { for folder; do mkdir -p "$folder" && mount -t tmpfs -o mode=755 tmpfs "$folder"; done; }

shift
while [ $# -gt 0 ]; do
  if [ -d "$2" ]; then mkdir -p "opt/$1"; else touch "opt/$1"; fi
  mount --bind -o ro "$2" "opt/$1"
  shift 2
done
mount -t proc proc proc
mount --bind -o ro proc/sys proc/sys
empty dev run sys usr/lib/systemd/system usr/lib/systemd/system-generators etc/systemd/system
for device in null zero full random urandom tty ptmx; do cp -aL "/dev/$device" dev/; done
ln -s /proc/self/fd dev/fd

# systemd insists on control groups, but the machine's are not ours to change. It gets folders that hold no process.
# It mounts a real hierarchy on any of these that is not a mount point, and for each controller in /proc/cgroups.
empty sys/fs/cgroup sys/fs/cgroup/systemd sys/fs/cgroup/unified
mount --bind dev/null proc/cgroups
for group in . init.scope system.slice system.slice/governor.service system.slice/governor.socket \
  system.slice/governor-programs.service system.slice/governor-programs.socket; do
  mkdir -p "sys/fs/cgroup/systemd/$group"
  for file in cgroup.procs tasks release_agent notify_on_release; do
    ln -s /dev/null "sys/fs/cgroup/systemd/$group/$file"
  done
done

# None of the machine's own services start.
for target in sysinit basic sockets network multi-user; do
  echo '[Unit]' >"usr/lib/systemd/system/$target.target"
done
mkdir usr/lib/systemd/system/service.d
printf '[Service]\nStandardOutput=append:/run/services.log\n' >usr/lib/systemd/system/service.d/log.conf

mkdir .machine
pivot_root . .machine
umount -l /.machine
exec setpriv --bounding-set=-sys_module,-sys_time,-sys_boot,-sys_rawio,-syslog,-audit_control,-mac_admin \
  env -i container=other /usr/lib/systemd/systemd --unit=multi-user.target --log-target=null

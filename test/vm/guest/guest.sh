# The VM's only service. For each job it blanks the disks, runs the job's setup and Ignition, and describes the result.
# Results go to the second serial port, as lines of "subject|fact".
if ! grep -qw disk-tests.throwaway /proc/cmdline; then
  echo 'This script wipes disks, so it runs only in the VM that test/helpers/vm.js starts.' >&2
  exit 1
fi

export PATH=/tests/bin:/usr/sbin:/usr/bin
DISKS='/dev/vda /dev/vdb /dev/vdc /dev/vdd'
exec 3>/dev/ttyS1
. /tests/setup.sh
. /tests/survey.sh

start_system() {
  modprobe --all virtio_pci virtio_blk ext4 raid1 dm_crypt crc32c_generic
  udevadm trigger --subsystem-match=block --action=add
  # A RAID resync would only take time.
  echo 1 >/proc/sys/dev/raid/speed_limit_min
  echo 1 >/proc/sys/dev/raid/speed_limit_max
  # Loopback is the VM's only network.
  ip link set lo up
  httpd -p 127.0.0.1:80 -h /tests/www
  # The VM has no SELinux, and the root holds no programs. Spec 2 runs `chroot ROOT id USER` to look for a user.
  printf '#!/bin/dash\ncat >/dev/null\n' >/usr/bin/setfiles
  printf '#!/bin/dash\ngrep -q "^$3:" "$1/etc/passwd"\n' >/tests/bin/chroot
  chmod +x /usr/bin/setfiles /tests/bin/chroot
  ln -sf /tests/bin/chroot /usr/bin/chroot
}

blank_disks() {
  for disk in $DISKS; do
    blkdiscard --force $disk 2>/dev/null
    partx --delete $disk 2>/dev/null
  done
  rm -rf /run/ignition* /run/dev_aliases /tmp/*
  udevadm settle
}

# The root is a tmpfs with the links into /var that RHCOS has.
make_root() (
  mount -t tmpfs -o mode=755 root /sysroot
  cd /sysroot
  mkdir -p etc/selinux etc/systemd/system usr var/lib var/home/core var/mnt var/opt var/roothome var/srv var/usrlocal
  chown 1000:1000 var/home/core
  ln -s var/home var/mnt var/opt var/srv .
  ln -s var/roothome root
  ln -s ../var/usrlocal usr/local
  echo SELINUXTYPE=targeted >etc/selinux/config
  printf 'root:x:0:0::/root:/bin/sh\ncore:x:1000:1000::/var/home/core:/bin/sh\n' >etc/passwd
  printf 'root:x:0:\ncore:x:1000:\n' >etc/group
)

run_ignition() {
  for stage in $stages; do
    if ! IGNITION_CONFIG_FILE=$job/config timeout 300 $ignition -stage $stage -root /sysroot -log-to-stdout \
      >/tmp/log 2>&1; then
      echo "ignition|failed"
      echo "@reason|$stage: $(grep -E 'CRITICAL|ERROR|panic' /tmp/log | tail -n 2 | tr '\n' ' ' | cut -c 1-600)"
      return
    fi
  done
  echo 'ignition|succeeded'
}

start_system
make_root
list_tree @image /sysroot >&3
umount /sysroot

for job in /tests/jobs/*; do
  # This sets $ignition and $stages.
  . $job/variables
  blank_disks
  make_root
  (
    set -e
    . $job/setup
  ) >/tmp/log 2>&1
  [ $? = 0 ] || echo "@broken|setup failed: $(tail -n 1 /tmp/log)" >&3
  udevadm settle
  run_ignition >&3
  survey >&3
  echo "@done|${job##*/}" >&3
done

#!/usr/bin/env bash
# Builds the kernel and initrd of the throwaway VM in which the disk tests run: a small Debian 12 with systemd, udev
# and disk tools. The packages are only unpacked, into $VM_DIRECTORY or .tools/vm. Needs apt's lists, cpio and kmod.
set -euo pipefail
project=$(cd "$(dirname "$0")/.." && pwd)
out=${VM_DIRECTORY:-$project/.tools/vm}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
chmod 755 "$work"
root=$work/root

packages=(
  systemd udev util-linux mount kmod busybox-static dash passwd
  gdisk mdadm cryptsetup-bin e2fsprogs xfsprogs dosfstools btrfs-progs
)
modules=(
  virtio_pci virtio_blk raid0 raid1 dm_crypt xts ecb algif_skcipher crc32c_generic
  ext4 xfs btrfs vfat nls_cp437 nls_ascii nls_utf8
)
# Only these udev rules stay. Without the rule that assembles arrays, every run gives the same result.
udev_rules=(55-dm 60-block 60-persistent-storage 60-persistent-storage-dm 63-md-raid-arrays 95-dm-notify 99-systemd)

unpack_packages() {
  mkdir -p "$work/packages/partial" "$root"/{usr/{bin,sbin,lib,lib64},etc,dev,proc,sys,run,tmp,mnt,sysroot}
  for directory in bin sbin lib lib64; do ln -s "usr/$directory" "$root/$directory"; done
  # With an empty dpkg status, apt downloads every dependency.
  apt-get install -qq --yes --download-only --no-install-recommends -o Dir::State::status=/dev/null \
    -o Dir::Cache::archives="$work/packages" -o Debug::NoLocking=1 "${packages[@]}" >/dev/null
  rm -f "$work"/packages/{python,libpython,perl,libperl,libicu}*.deb
  for package in "$work"/packages/*.deb; do
    dpkg-deb --fsys-tarfile "$package" | tar -x --keep-directory-symlink -C "$root"
  done
  rm -rf "$root"/usr/share/{doc,man,locale,info} "$root"/usr/lib/*/gconv "$root"/usr/lib/systemd/system-generators
  for applet in $("$root/bin/busybox" --list); do
    [ -e "$root/bin/$applet" ] || [ -e "$root/sbin/$applet" ] || ln -sf busybox "$root/bin/$applet"
  done
}

unpack_kernel() {
  local package version module
  package=$(apt-cache depends linux-image-cloud-amd64 | awk '/Depends: linux-image/ { print $2 }')
  version=${package#linux-image-}
  (cd "$work" && apt-get download -qq -o APT::Sandbox::User="$(id -un)" "$package")
  dpkg -x "$work/$package"_*.deb "$work/kernel"
  cp "$work"/kernel/boot/vmlinuz-* "$out/vmlinuz"

  depmod -b "$work/kernel" "$version"
  modprobe -d "$work/kernel" -S "$version" --all --show-depends "${modules[@]}" >"$work/modules"
  awk '/^insmod/ { print $2 }' "$work/modules" | while read -r module; do
    install -D "$module" "$root${module#"$work/kernel"}"
  done
  cp "$work/kernel/lib/modules/$version"/modules.{order,builtin*} "$root/lib/modules/$version"
  depmod -b "$root" "$version"
}

configure() {
  echo 'root:x:0:0::/root:/bin/sh' >"$root/etc/passwd"
  printf 'root:x:0:\ndisk:x:6:\n' >"$root/etc/group"
  echo 0123456789abcdef0123456789abcdef >"$root/etc/machine-id"
  echo ID=disk-tests >"$root/etc/os-release"
  printf '[Manager]\nDefaultDeviceTimeoutSec=60\n' >"$root/etc/systemd/system.conf"

  mv "$root/lib/udev/rules.d" "$work/rules"
  for rule in "${udev_rules[@]}"; do install -D -m 644 -t "$root/lib/udev/rules.d" "$work/rules/$rule.rules"; done
  rm -rf "$root"/lib/udev/hwdb*
  # systemd would ignore a LUKS volume until it is formatted, and Ignition waits for it in order to format it.
  sed -i '/CRYPT-/d' "$root/lib/udev/rules.d/99-systemd.rules"

  # test/helpers/vm.js adds /tests to the initrd.
  cat >"$root/etc/systemd/system/disk-tests.service" <<UNIT
[Unit]
DefaultDependencies=no
Wants=systemd-udevd.service
After=systemd-udevd.service

[Service]
ExecStart=/bin/dash /tests/guest.sh
ExecStopPost=/bin/busybox poweroff -f
StandardOutput=tty
TTYPath=/dev/console
UNIT
}

mkdir -p "$out"
unpack_packages
unpack_kernel
configure
(cd "$root" && find . | cpio --quiet --create --format newc --owner 0:0) >"$out/initrd.partial"
mv "$out/initrd.partial" "$out/initrd"

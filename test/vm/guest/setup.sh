# The commands with which a case prepares its disks.

# part DISK NUMBER START SIZE LABEL
part() {
  flock $1 sgdisk --new=$2:$3:+$4 --change-name=$2:$5 --partition-guid=$2:01d01d01-0000-4000-8000-00000000000$2 $1
  udevadm settle
}

# fs DEVICE FORMAT LABEL [COMMAND]: a filesystem that holds the file /old. The command runs in its root.
fs() {
  mkfs.$2 -q -L $3 $1
  mount -t $2 $1 /mnt
  (
    cd /mnt
    echo precious >old
    eval "${4-}"
  )
  umount /mnt
}

# rhcos_disk DISK: the four partitions of an x86_64 RHCOS image, with a smaller boot and root.
rhcos_disk() {
  part $1 1 1M 1M BIOS-BOOT
  part $1 2 2M 127M EFI-SYSTEM
  part $1 3 129M 64M boot
  part $1 4 193M 200M root
  fs ${1}4 ext4 root
}

# luks DEVICE PASSPHRASE UUID: a LUKS volume that holds a filesystem made by `fs`.
luks() {
  printf %s $2 >/tmp/key
  cryptsetup luksFormat --batch-mode --pbkdf pbkdf2 --pbkdf-force-iterations 1000 --uuid $3 $1 /tmp/key
  cryptsetup open --key-file /tmp/key $1 setup
  fs /dev/mapper/setup ext4 data
  udevadm settle
  cryptsetup close setup
}

# serve NAME: serves the standard input as http://127.0.0.1/NAME.
serve() {
  cat >/tests/www/$1
}

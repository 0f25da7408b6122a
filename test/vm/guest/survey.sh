# Describes the machine that Ignition left behind.

# list_tree NAME DIRECTORY
list_tree() (
  cd $2
  find . -xdev ! -name lost+found -exec stat -c "$1:%n|entry %A %u:%g %h %N" {} +
  find . -xdev -type f -size +0 -exec awk -v name=$1 '{ print name ":" FILENAME "|line " $0 }' {} +
)

# say SUBJECT PATTERN: the lines of the standard input that match, as facts.
say() {
  awk -v subject="$1" "/$2/"' { $1 = $1; print subject "|" $0 }'
}

describe_volume() {
  local name=${1#/dev/} probed
  probed=$(blkid --probe --output export $1)
  echo "$probed" | say $name '^(TYPE|LABEL|UUID|PTTYPE|BLOCK_SIZE)='
  wipefs --noheadings --output TYPE $1 | say "$name signatures" .
  case $probed in
    *TYPE=crypto_LUKS*) cryptsetup luksDump $1 | say "$name luks" '^Flags:|cipher:|PBKDF:' ;;
    *TYPE=ext4*) dumpe2fs -h $1 2>/dev/null | say "$name ext4" '^(Inode size|Block count|Reserved block count)' ;;
  esac
  case $probed in
    *TYPE=ext4* | *TYPE=xfs* | *TYPE=vfat* | *TYPE=btrfs*)
      if mount -o ro $1 /mnt; then
        list_tree $name /mnt
        umount /mnt
      else
        echo "$name|cannot be mounted"
      fi
      ;;
  esac
}

describe_disk() {
  describe_volume $1
  partx --noheadings --pairs --output NR,START,SECTORS,NAME,TYPE,UUID $1 2>/dev/null | while read -r row; do
    eval "$row"
    echo "${1#/dev/}$NR partition|start=$START sectors=$SECTORS label=$NAME type=$TYPE UUID=$UUID"
    describe_volume $1$NR
  done
}

# Also takes the machine apart, so that the next job can blank its disks.
survey() {
  for mounted in $(awk '$2 ~ "^/sysroot/" { print $2 }' /proc/mounts | sort -r); do umount $mounted; done
  list_tree root /sysroot
  umount /sysroot
  udevadm settle

  for volume in /dev/mapper/*; do
    [ -b $volume ] || continue
    cryptsetup status $volume | say "${volume#/dev/} luks" 'flags:'
    describe_volume $volume
    udevadm settle
    cryptsetup close $volume
  done
  for array in /dev/md/*; do
    [ -b $array ] || continue
    mdadm --detail --export $array | say "${array#/dev/} array" '^MD_(LEVEL|DEVICES|METADATA|DEVICE_.*_ROLE)='
    describe_volume $array
    udevadm settle
    mdadm --stop --quiet $array
  done

  for disk in $DISKS; do
    [ -n "$(wipefs --noheadings $disk)" ] || continue
    describe_disk $disk
  done
}

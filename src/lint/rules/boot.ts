// Rules about disks and kernel arguments.
import { originOf } from '../../ignition/origin.js'
import { contentsIn, kernelArgumentsOf } from '../parts.js'
import { IMAGE_LABELS, IMAGE_PARTITIONS } from '../rhcos.js'
import { BREAKS_NODE, hit, LIKELY_MISTAKE, type Rule } from '../rule.js'

const ROOT_PARTITION = /^\/dev\/disk\/by-(part)?label\/root$/

const BOOT_DISK = '/dev/disk/by-id/coreos-boot-disk'
const SELINUX_OFF = /(^|\s)selinux=0(\s|$)/
const SELINUX_DISABLED = /^\s*SELINUX=["']?disabled/im

export const BOOT_RULES: Rule[] = [
  {
    name: 'root-luks-not-wiped',
    ...BREAKS_NODE,
    scope: ['MachineConfig', 'rendered', 'Ignition'],
    reason: 'LUKS on the root partition lacks `wipeVolume`',
    remedy:
      'Add wipeVolume: true, which erases the partition at the first boot, and a filesystem with the label root on the volume, into which the OS is copied back.',
    find: ({ model }) =>
      (model.storage?.luks ?? [])
        .filter(({ device = '', wipeVolume }) => ROOT_PARTITION.test(device) && !wipeVolume)
        .map((volume) =>
          hit(
            originOf(volume),
            'the root partition holds a filesystem, so Ignition does not encrypt it, and the boot ends',
          ),
        ),
  },
  {
    name: 'device-by-own-label',
    ...LIKELY_MISTAKE,
    scope: ['MachineConfig', 'Ignition'],
    reason: "A new filesystem's device is named by the label that it is about to get",
    remedy: 'Name its partition, under /dev/disk/by-partlabel/.',
    *find({ model: { storage } }) {
      const partitionLabels =
        storage?.disks?.flatMap(({ partitions = [] }) => partitions.map(({ label }) => label)) ?? []
      for (const filesystem of storage?.filesystems ?? []) {
        const { device, label = '', wipeFilesystem } = filesystem
        // A filesystem that is reused may well have its label already.
        const isNew = wipeFilesystem || partitionLabels.includes(label)
        if (device !== `/dev/disk/by-label/${label}` || !isNew || IMAGE_LABELS.includes(label)) continue
        const message = `${device} exists only once this filesystem is made, so on a blank disk Ignition waits for it in vain`
        yield hit(originOf(filesystem, 'device'), message)
      }
    },
  },
  {
    name: 'boot-disk-destroyed',
    ...LIKELY_MISTAKE,
    scope: ['MachineConfig', 'Ignition'],
    reason: "The boot disk's table is wiped, or one of the image's partitions is replaced, and the OS is not rebuilt",
    remedy: 'Leave partitions 1 to 4 as they are, and add yours as number 5 or later, without wipeTable.',
    *find({ model: { storage } }) {
      const filesystems = storage?.filesystems ?? []
      // The OS is copied back into new filesystems with these labels.
      const rebuilds = (label: string): boolean => filesystems.some((filesystem) => filesystem.label === label)
      for (const disk of storage?.disks?.filter(({ device }) => device === BOOT_DISK) ?? []) {
        if (rebuilds('root') && rebuilds('boot')) return
        if (disk.wipeTable) yield hit(originOf(disk, 'wipeTable'), 'this erases the disk that holds the OS')
        for (const partition of disk.wipeTable ? [] : (disk.partitions ?? [])) {
          const { number = 0, label, shouldExist } = partition
          const own = IMAGE_PARTITIONS[number - 1]
          if (!own || (own.test('root') && rebuilds('root'))) continue
          if (shouldExist === false || (label !== undefined && !own.test(label)))
            yield hit(originOf(partition, 'number'), `partition ${number} of the boot disk holds a part of the OS`)
        }
      }
      for (const filesystem of rebuilds('root') ? [] : filesystems) {
        const { device, wipeFilesystem } = filesystem
        if (wipeFilesystem && (device === BOOT_DISK || ROOT_PARTITION.test(device)))
          yield hit(originOf(filesystem, 'device'), 'this erases the OS, since no new filesystem has the label root')
      }
    },
  },
  {
    name: 'selinux-off',
    ...LIKELY_MISTAKE,
    scope: ['MachineConfig'],
    reason: 'SELinux is turned off',
    remedy: 'Leave it on. To debug a denial, use the kernel argument enforcing=0 for a while.',
    find: (subject) =>
      [
        ...kernelArgumentsOf(subject).filter(({ argument }) => SELINUX_OFF.test(argument)),
        ...contentsIn(subject).filter(
          ({ path, bytes }) => path === '/etc/selinux/config' && SELINUX_DISABLED.test(bytes.toString()),
        ),
      ].map(({ place }) =>
        hit(place, 'turns SELinux off, which OpenShift does not support; such a node must be installed again'),
      ),
  },
  {
    name: 'open-quote',
    ...LIKELY_MISTAKE,
    scope: ['MachineConfig'],
    reason: 'A kernel argument has a quote that is not closed',
    remedy: 'Close the quote.',
    *find(subject) {
      for (const { argument, place } of kernelArgumentsOf(subject)) {
        if (argument.split('"').length % 2 === 1) continue
        // Only the name is shown, since a value may be secret.
        const name = /^[\w.-]+(?==)/.exec(argument)?.[0]
        const which = name ? `the kernel argument ${name}` : 'a kernel argument'
        yield hit(place, `${which} has a quote that is not closed, which swallows the later ones`)
      }
    },
  },
]

// Rules about disks and kernel arguments.
import { below, type Place } from '../../core/finding.js'
import { originOf } from '../../ignition/origin.js'
import { IMAGE_LABELS } from '../rhcos.js'
import { BREAKS_NODE, hit, LIKELY_MISTAKE, type Rule, type Subject } from '../rule.js'

const ROOT_PARTITION = /^\/dev\/disk\/by-(part)?label\/root$/

/** Those of the MachineConfig, and those of its Ignition config. */
function kernelArgumentsOf({ parts }: Subject): { argument: string; place: Place }[] {
  const listed = (list: string[] = [], place: Place): { argument: string; place: Place }[] =>
    list.map((argument, index) => ({ argument, place: below(place, index) }))
  return parts.flatMap(({ manifest: { value, place }, model }) => [
    ...listed(value?.spec?.kernelArguments, below(place, 'spec', 'kernelArguments')),
    ...listed(model.kernelArguments?.shouldExist, below(place, 'spec', 'config', 'kernelArguments', 'shouldExist')),
  ])
}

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

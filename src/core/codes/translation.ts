/** Codes of findings about what a config means, and about its translation. */
export const TRANSLATION_CODES = {
  'operator-rejects': {
    title: 'The Machine Config Operator rejects this in a MachineConfig',
    remedy: 'Change the field, or remove it.',
  },
  'updates-nodes': {
    title: 'Applying a translated MachineConfig will update the nodes',
    remedy: 'Apply it when the pool may reboot, or together with another change.',
  },
  'needs-fs-map': { title: 'The mount path of a spec 2 filesystem is not known', remedy: 'Pass --fs-map NAME=PATH.' },
  'depends-on-image': {
    title: 'The translation is exact only on some disks',
    remedy: 'Check that the stated condition holds for your boot image and disks.',
  },
  'rewritten': { title: 'Translation expresses this another way', remedy: 'Nothing to do: the machine is the same.' },
} as const

/** Codes of findings about the use and the retirement of specs. */
export const REPORT_CODES = {
  'usage-unknown': {
    title: 'It is not known which specs are in use',
    remedy: 'Keep the usage record (--state-dir, or the role in deploy/) and wait for quietFor.',
  },
  'release-unknown': {
    title: 'The distance to a retirement is not known',
    remedy: 'Pass the running release as --payload-version.',
  },
  'retiring-in-use': {
    title: 'Something in use is about to retire',
    remedy: 'Update the boot image of those clients, or move the retirement to a later release.',
  },
  'implicitly-enabled': {
    title: 'A spec is past its retirement but still on',
    remedy: 'It turns off by itself once nothing requires it and the usage record shows no use for quietFor.',
  },
  'requirement-unmet': {
    title: 'A dependent cannot be served',
    remedy: 'Update the dependent and its requires entry, or keep a spec that it reads.',
  },
  'unservable-in-use': {
    title: 'A pool cannot be served in a spec that is in use',
    remedy: 'Remove the field that is named, or update the boot image.',
  },
  'client-refused': {
    title: 'A client was refused its spec, and may be waiting to boot',
    remedy: 'Update its boot image, or let the pool be served in that spec. A node retries by itself.',
  },
  'spec2-machineconfig': {
    title: 'A MachineConfig is written in spec 2',
    remedy: 'Migrate it with `translate --to 3.2`.',
  },
  'retired-machineconfig': {
    title: 'A MachineConfig is written in a retired spec',
    remedy: 'Migrate it with `translate`.',
  },
} as const

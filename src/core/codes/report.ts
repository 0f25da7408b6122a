const UPDATE_BOOT_IMAGE = 'Update the boot image and its pointer config (the user-data Secret) together'

/** Codes of findings about the use and the retirement of specs, and about boots. */
export const REPORT_CODES = {
  'usage-unknown': {
    title: 'It is not known which specs are in use',
    remedy: 'Keep a usage record, with --state-dir or the role in deploy/, until it covers the quiet period.',
  },
  'usage-damaged': {
    title: 'The usage record was damaged, so the quiet period has begun again',
    remedy: 'Find out what else writes to the record. Remove the copy when you have looked at it.',
  },
  'release-unknown': {
    title: 'The running release is not known',
    remedy: 'Pass it as --payload-version, or let the role read the ClusterVersion.',
  },
  'policy-emptied': {
    title: 'The policy file holds no policy',
    remedy: 'Write the policy again. To retire nothing, write `retire: []`.',
  },
  'retiring-in-use': {
    title: 'Something in use is about to retire',
    remedy: `${UPDATE_BOOT_IMAGE}, or move the retirement to a later release.`,
  },
  'implicitly-enabled': {
    title: 'A spec is past its retirement but still on',
    remedy: 'It turns off by itself once nothing depends on it and no node has used it for the quiet period.',
  },
  'requirement-unmet': {
    title: 'A dependent cannot be served',
    remedy: 'Update the dependent and its requires entry, or keep a spec that it reads.',
  },
  'unservable-in-use': {
    title: 'A pool cannot be served in a spec that is in use',
    remedy: `${UPDATE_BOOT_IMAGE}, or remove the field that is named.`,
  },
  'client-refused': {
    title: 'A client was refused its spec, and may be waiting to boot',
    remedy: `${UPDATE_BOOT_IMAGE}, or let the pool be served in that spec. A node retries by itself.`,
  },
  'spec2-machineconfig': {
    title: 'A MachineConfig is written in spec 2',
    remedy: 'Migrate it with `translate --to 3.2 --write`.',
  },
  'retired-machineconfig': {
    title: 'A MachineConfig is written in a retired spec',
    remedy: 'Migrate it with `translate --write`.',
  },
  'spec2-machineset': {
    title: 'A boot source, such as a MachineSet, boots from a spec 2 pointer config',
    remedy: `${UPDATE_BOOT_IMAGE}. \`translate --to 3.2\` converts the Secret.`,
  },
  'machineset-unknown': {
    title: 'It is not known which spec a boot source, such as a MachineSet, boots with',
    remedy:
      'Let the role list and watch the boot sources and their user-data Secrets in openshift-machine-api. ' +
      'If you check a dump, add them to it.',
  },
  'boot-source-failing': {
    title: 'A new machine of a boot source would not join',
    remedy: 'Correct its pointer config, its boot image or the serving certificate, as the finding says.',
  },
  'boot-source-expiring': {
    title: 'A certificate that new machines need expires within 90 days',
    remedy: 'Renew the certificate, and put its CA into every pointer config.',
  },
  'bad-certificate': {
    title: "The server's own certificate has expired or has no name",
    remedy: 'Issue a new certificate, with the host name of the pointer configs as a subject alternative name.',
  },
  'machine-not-joined': {
    title: 'A Machine has been provisioned for 30 minutes, and has no Node',
    remedy: 'Find the step that failed with `why MACHINE`.',
  },
  'boot-image-too-old': {
    title: 'A boot image is older than an upgrade allows',
    remedy: 'Update the boot image before that upgrade.',
  },
  'operator-blocks': {
    title: 'The Machine Config Operator does not allow an upgrade',
    remedy: 'Fix the cause, which is shown by: oc describe clusteroperator machine-config',
  },
  'pool-degraded': {
    title: 'A pool is Degraded, or its build was interrupted',
    remedy: 'Fix the cause, which is shown by: oc describe mcp POOL',
  },
  'target-refuses': {
    title: 'The target of an upgrade refuses a MachineConfig, or merges it wrongly',
    remedy: 'Change the MachineConfig, and let the pool update, before that upgrade.',
  },
  'never-joined': {
    title: 'A machine fetched its config and never joined the cluster',
    remedy: "Look for a pending certificate request with `oc get csr`, then read the machine's console.",
  },
} as const

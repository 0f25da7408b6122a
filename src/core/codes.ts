// The catalogue of error codes.

/** Codes that can be the answer to a request. Ignition retries a 5xx, and ends the boot on a 4xx. */
const HTTP_CODES = {
  'bad-request': { status: 400, title: 'The request is malformed', remedy: 'Check the URL and the headers.' },
  'bad-spec': {
    status: 400,
    title: 'The spec version cannot be read',
    remedy: 'Name a version such as 3.4.0, in Accept or as ?spec=3.4.',
  },
  'bad-parameter': {
    status: 400,
    title: 'The URL has a parameter that is not understood',
    remedy: 'Name a host as ?host=NAME or ?mac=ADDRESS. Correct the URL, and boot the machine again.',
  },
  'unsupported-spec': {
    status: 400,
    title: 'No spec that was asked for is served',
    remedy: 'Ask for one of the specs that are served. A machine needs a boot image that reads one.',
  },
  'token-missing': {
    status: 401,
    title: 'A token is required',
    remedy: 'Send it as a bearer token or as the Basic password. `stub --token-file` adds it to a pointer config.',
  },
  'credentials-missing': {
    status: 401,
    title: 'Cluster credentials are required',
    remedy: 'Send the token of `oc whoami -t` as a bearer token, or as the password in a browser.',
  },
  'credentials-denied': {
    status: 403,
    title: 'This user may not read this path',
    remedy: 'Bind the user to a ClusterRole that may get this path.',
  },
  'address-denied': {
    status: 403,
    title: 'This address is not allowed',
    remedy: 'Fetch from an allowed network, or add this one with --allow-cidr.',
  },
  'not-found': {
    status: 404,
    title: 'Nothing is served at this path',
    remedy: 'Fetch /config/POOL on a config port, and /metrics or /status on the metrics port.',
  },
  'unknown-pool': {
    status: 404,
    title: 'There is no such pool',
    remedy: 'Correct the name in the URL of the pointer config, and boot again. Or create the pool: nodes retry.',
  },
  'unknown-host': {
    status: 404,
    title: 'There is no such host',
    remedy: 'Add a host config with this name or MAC address.',
  },
  'unknown-file': {
    status: 404,
    title: 'The config has no such file or unit',
    remedy: 'Give the full path of a file, or the name of a unit.',
  },
  'method-not-allowed': { status: 405, title: 'This method is not allowed', remedy: 'Use GET or HEAD.' },
  'spec-retired': {
    status: 406,
    title: 'This spec is retired',
    remedy: 'Update the boot image and its pointer config (the user-data Secret), or turn the spec on again.',
  },
  'headers-too-large': {
    status: 431,
    title: 'The request headers are too large',
    remedy: 'Send at most 16 KiB of headers.',
  },
  'invalid-input': {
    status: 500,
    title: 'An input of this pool is broken',
    remedy: 'Fix the input that is named. Nodes retry by themselves.',
  },
  'untranslatable': {
    status: 500,
    title: 'The config cannot be expressed in this spec',
    remedy: 'Ask for a spec that has the field. Removing the field changes the machine, and can reboot running nodes.',
  },
  'internal-error': {
    status: 500,
    title: 'The server failed',
    remedy: 'Report it, with the log line of this request.',
  },
  'not-ready': {
    status: 503,
    title: 'The server is starting or stopping',
    remedy: 'Try again. If it lasts, read the log.',
  },
  'missing-input': {
    status: 503,
    title: 'An input of this pool does not exist yet',
    remedy: 'Wait for it, or create it: nodes retry by themselves. If you check a dump, add it to the dump.',
  },
  'bootstrap-pool': {
    status: 503,
    title: 'Bootstrap serves only the control plane',
    remedy: 'Wait for the server in the cluster. Nodes retry by themselves.',
  },
  'overloaded': {
    status: 503,
    title: 'Too many answers are under way',
    remedy: 'Try again. Nodes retry by themselves.',
  },
  'token-unknown': {
    status: 511,
    title: 'The token is not known',
    remedy: 'Add the token to the token file. Nodes retry by themselves.',
  },
} as const

/** Codes of findings about files and objects. */
const INPUT_CODES = {
  'unreadable': { title: 'A file or object cannot be read', remedy: 'Fix it or remove it.' },
  'too-large': { title: 'An input is past a limit', remedy: 'Split it, or serve large contents from a URL.' },
  'duplicate-name': { title: 'Two objects have one name', remedy: 'Rename or remove one of them.' },
  'invalid-field': { title: 'A field is not valid', remedy: 'Correct the field.' },
  'ignored-field': { title: 'A field has no effect', remedy: 'Correct the field or remove it.' },
  'ignored-object': {
    title: 'An object has no effect on any pool',
    remedy: 'Check its kind and labels, or remove it.',
  },
  'suspect-field': { title: 'A field is valid but probably not what was meant', remedy: 'Check the field.' },
  'decimal-mode': {
    title: 'A mode is in decimal where octal was meant, or the reverse',
    remedy: 'Write the mode in octal with a leading zero in YAML, such as 0644, and in decimal in JSON, such as 420.',
  },
  'unwritable-path': {
    title: 'A path cannot be written on RHCOS',
    remedy: 'Use a path below /etc, /var or /usr/local.',
  },
  'bad-syntax': { title: 'The program that reads a file cannot parse it', remedy: 'Correct the contents of the file.' },
  'breaks-node': { title: 'A valid config is certain to break a node', remedy: 'Correct the field that is named.' },
  'likely-mistake': {
    title: 'A valid config very likely does not do what was meant',
    remedy: 'Check the field that is named.',
  },
  'expired-certificate': {
    title: 'A certificate in a config has expired',
    remedy: 'Replace the certificate, or remove it.',
  },
  'overridden': {
    title: "One MachineConfig overrides another's file or unit",
    remedy: 'If that is not meant, rename or remove one of the two entries.',
  },
  'stale-output': {
    title: 'A MachineConfig differs from its Butane config',
    remedy: 'Run butane again, and commit its output.',
  },
  'invalid-host': { title: 'A host config cannot be used', remedy: 'Correct the host config.' },
  'redacted': {
    title: 'A sanitizer has removed contents',
    remedy: 'Only check can use it. To serve or compare it, take the object from the cluster.',
  },
  'needs-approval': {
    title: 'The change reboots or drains nodes, and --fail-on asks to fail for that',
    remedy: 'Have the change approved, or split off the part that disrupts nodes.',
  },
  'not-checked': {
    title: 'An input may hold a MachineConfig that cannot be judged',
    remedy: 'Render it, and check the result.',
  },
  'depends-on-release': {
    title: 'A merge depends on the release or the cluster',
    remedy: 'Give the release as --payload-version.',
  },
  'left-out': {
    title: "A MachineConfig is not in its pool's rendered config",
    remedy: 'Wait for the operator to render and roll it out, or add --rerender to merge it in.',
  },
  'unknown-to-cluster': {
    title: 'A node gets a config name that no cluster knows',
    remedy: 'For nodes that join a cluster, serve its pools and rendered configs, from: oc get mcp,mc -o yaml',
  },
} as const

/** Codes of findings about what a config means, and about its translation. */
const TRANSLATION_CODES = {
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

export const UPDATE_BOOT_IMAGE = 'Update the boot image and its pointer config (the user-data Secret) together'

/** Codes of findings about the use and the retirement of specs, and about boots. */
const REPORT_CODES = {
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
    remedy: `${UPDATE_BOOT_IMAGE}. Removing the field that is named helps too, but can reboot the pool.`,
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
    remedy: 'Fix the cause, which is shown by: machine-config-server why pool/POOL',
  },
  'stuck': {
    title: 'A node or a pool is Degraded, or has stalled',
    remedy: 'See the evidence and the fix with `why NODE` or `why pool/POOL`.',
  },
  'would-stall': {
    title: 'A budget, a node or a pinned OS image would stall an upgrade',
    remedy: 'Remove the cause before you upgrade.',
  },
  'target-refuses': {
    title: 'The target of an upgrade refuses a MachineConfig, or merges it wrongly',
    remedy: 'Change the MachineConfig before that upgrade, and let the pool update, which reboots it.',
  },
  'never-joined': {
    title: 'A machine fetched its config and never joined the cluster',
    remedy: 'Find the step that failed with `why ADDRESS`.',
  },
} as const

/** Codes of findings about nodes, holds and kubelet skew. */
const NODE_CODES = {
  'nodes-unknown': {
    title: 'Nodes cannot be read',
    remedy: 'Let the role list and watch nodes, as the one in deploy/ does.',
  },
  'pool-ambiguous': {
    title: 'Two custom pools select one node',
    remedy: "Remove one of the node's role labels. It then updates to the other pool, which can reboot it.",
  },
  'hold-too-old': {
    title: 'A node has been held for too long',
    remedy: 'Raise holdLimit in the policy. Or run `unhold NODE`, after which the next rollout can reboot the node.',
  },
  'hold-ineffective': {
    title: 'A held node is in a pool that is not paused',
    remedy: 'Pause the pool. Later `rollout` updates the other nodes, which can reboot them.',
  },
  'kubelet-skew': {
    title: 'A kubelet would fall too far behind the API server',
    remedy: 'Let the nodes update before this upgrade, which reboots them.',
  },
} as const

/** Codes of findings about a change from one config to another. */
const CHANGE_CODES = {
  'not-reconcilable': {
    title: 'The Machine Config Operator refuses this change on a running pool',
    remedy: 'Undo the change, or make it in a new pool and boot new nodes into that pool.',
  },
} as const

interface Entry {
  status?: number
  title: string
  remedy: string
}

/** Every code that a finding or an HTTP error can carry. Codes are stable: add, never rename. */
export const CODES = {
  ...HTTP_CODES,
  ...INPUT_CODES,
  ...TRANSLATION_CODES,
  ...REPORT_CODES,
  ...NODE_CODES,
  ...CHANGE_CODES,
} satisfies Record<string, Entry>

export type Code = keyof typeof CODES
export type HttpCode = keyof typeof HTTP_CODES

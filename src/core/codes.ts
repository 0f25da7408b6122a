interface Entry {
  /** The HTTP status, for codes that can be an answer. Ignition retries a 5xx and ends the boot on a 4xx. */
  status?: number
  title: string
  remedy: string
}

/** Every code that a finding or an HTTP error can carry. Codes are stable: add, never rename. */
export const CODES = {
  'bad-request': { status: 400, title: 'The request is malformed', remedy: 'Check the URL and the headers.' },
  'bad-spec': {
    status: 400,
    title: 'The spec version cannot be read',
    remedy: 'Name a version such as 3.4.0, in Accept or as ?spec=3.4.',
  },
  'unsupported-spec': {
    status: 400,
    title: 'No spec that was asked for is served',
    remedy: 'Ask for one of the specs that are served.',
  },
  'token-missing': {
    status: 401,
    title: 'A bearer token is required',
    remedy: 'Send Authorization: Bearer TOKEN. `stub --token-file` adds it to a pointer config.',
  },
  'address-denied': {
    status: 403,
    title: 'This address may not fetch configs',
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
    remedy: 'Check the name, or create the MachineConfigPool.',
  },
  'method-not-allowed': { status: 405, title: 'This method is not allowed', remedy: 'Use GET or HEAD.' },
  'spec-retired': {
    status: 406,
    title: 'This spec is retired',
    remedy: 'Update the boot image, or turn the spec on again in the policy.',
  },
  'headers-too-large': {
    status: 431,
    title: 'The request headers are too large',
    remedy: 'Send at most 16 KiB of headers.',
  },
  'invalid-input': {
    status: 500,
    title: 'An input of this pool is broken',
    remedy: 'Mend the input that is named. Nodes retry by themselves.',
  },
  'untranslatable': {
    status: 500,
    title: 'The config cannot be said in this spec',
    remedy: 'Use a spec that has the field, or remove the field.',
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
    remedy: 'Wait for it, or create it. Nodes retry by themselves.',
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
    title: 'The bearer token is not known',
    remedy: 'Add the token to the token file. Nodes retry by themselves.',
  },

  'unreadable': { title: 'A file or object cannot be read', remedy: 'Mend it or remove it.' },
  'too-large': { title: 'An input is past a limit', remedy: 'Split it, or serve large contents from a URL.' },
  'duplicate-name': { title: 'Two objects have one name', remedy: 'Rename or remove one of them.' },
  'invalid-field': { title: 'A field is not valid', remedy: 'Correct the field.' },
  'ignored-field': { title: 'A field has no effect', remedy: 'Correct the field or remove it.' },
  'ignored-object': {
    title: 'An object has no effect on any pool',
    remedy: 'Check its kind and labels, or remove it.',
  },
  'suspect-field': { title: 'A field is valid but probably not what was meant', remedy: 'Check the field.' },
  'operator-rejects': {
    title: 'The Machine Config Operator rejects this in a MachineConfig',
    remedy: 'Use data: sources, whole files, modes up to 0777 and a spec up to 3.5.',
  },
  'needs-fs-map': { title: 'The mount path of a spec 2 filesystem is not known', remedy: 'Pass --fs-map NAME=PATH.' },
  'depends-on-image': {
    title: 'The translation is exact only on some disks',
    remedy: 'Check that the stated condition holds for your boot image.',
  },
  'rewritten': { title: 'Translation says this another way', remedy: 'Nothing to do: the machine is the same.' },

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
  'nodes-unknown': {
    title: 'Nodes cannot be read',
    remedy: 'Let the role list and watch nodes, as the one in deploy/ does.',
  },
  'pool-ambiguous': { title: 'Two custom pools select one node', remedy: "Remove one of the node's role labels." },
  'hold-too-old': {
    title: 'A node has been held for too long',
    remedy: 'Run `unhold NODE`, or raise holdLimit in the policy.',
  },
  'hold-ineffective': {
    title: 'A held node is in a pool that is not paused',
    remedy: 'Pause the pool, and update it with `rollout`.',
  },
  'kubelet-skew': {
    title: 'A kubelet would fall too far behind the API server',
    remedy: 'Let the nodes update before this upgrade.',
  },
} as const satisfies Record<string, Entry>

export type Code = keyof typeof CODES
export type HttpCode = { [C in Code]: (typeof CODES)[C] extends { status: number } ? C : never }[Code]

/** Codes of findings about files and objects. */
export const INPUT_CODES = {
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

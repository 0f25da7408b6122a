/** Codes that can be the answer to a request. Ignition retries a 5xx, and ends the boot on a 4xx. */
export const HTTP_CODES = {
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
    remedy: 'Ask for one of the specs that are served.',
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
    title: 'The token is not known',
    remedy: 'Add the token to the token file. Nodes retry by themselves.',
  },
} as const

/** Codes of findings about a change from one config to another. */
export const CHANGE_CODES = {
  'not-reconcilable': {
    title: 'The Machine Config Operator refuses this change on a running pool',
    remedy: 'Undo the change, or make it in a new pool and boot new nodes into that pool.',
  },
} as const

/** Codes of findings about nodes, holds and kubelet skew. */
export const NODE_CODES = {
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
} as const

import type { Logger } from 'pino'
import { every } from '../core/every.js'
import type { Api } from '../kubernetes/api.js'
import { Mirror } from '../kubernetes/mirror.js'
import { NODES_PATH } from './api.js'
import { toNodeFacts, type Fleet } from './node-facts.js'

const VERSION_POLL_MS = 30_000

export interface FleetWatch {
  /** Undefined until the first attempt to list has ended. */
  fleet: () => Fleet | undefined
  close: () => void
}

/** Nodes are kept apart from the snapshot, so that their changes render nothing again. */
export function watchFleet(api: Api, log: Logger): FleetWatch {
  let apiServerVersion: string | undefined
  let hasAsked = false
  let isAsking = false
  const askVersion = async (): Promise<void> => {
    isAsking = true
    apiServerVersion = await api.call<{ gitVersion?: string }>('GET', '/version').then(
      ({ gitVersion }) => gitVersion,
      () => apiServerVersion,
    )
    hasAsked = true
    isAsking = false
  }
  // An API server that answers for nodes can answer for its version too, without waiting for the next poll.
  const onChange = (): void => {
    if (apiServerVersion === undefined && !isAsking) void askVersion()
  }
  const nodes = new Mirror(
    api,
    { path: NODES_PATH, project: toNodeFacts, optional: 'holds and kubelet skew are Unknown' },
    onChange,
    log,
  )
  const stop = every(VERSION_POLL_MS, askVersion)
  return {
    fleet: () => {
      if (nodes.absence) return { unknown: nodes.absence }
      if (nodes.items) return hasAsked ? { nodes: nodes.values, apiServerVersion } : undefined
      return nodes.outage && { unknown: nodes.outage.cause }
    },
    close: () => {
      stop()
      nodes.close()
    },
  }
}

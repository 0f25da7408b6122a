import * as z from 'zod'
import { OPERATOR_NAMESPACE } from '../../../schemas/kubernetes.js'
import type { Api } from '../../kubernetes/api.js'
import { readPodLog } from '../../kubernetes/pod-logs.js'
import type { ReadLog } from './log-reader.js'

/** A pod of the DaemonSet machine-config-server. */
export interface ServerPod {
  name: string
  uid: string
  node: string
  restarts: number
  startedAt?: string
  /** A `replacement` is a pod of this server, which keeps the usage record itself. A `pending` one has never run. */
  kind: 'stock' | 'replacement' | 'pending'
}

const APP = 'machine-config-server'
export const STOCK_CONTAINER = 'machine-config-server'
const REPLACEMENT_ACCOUNT = 'machine-config-server-replacement'

export const SERVER_PODS = {
  path: `/api/v1/namespaces/${OPERATOR_NAMESPACE}/pods`,
  query: { labelSelector: `k8s-app=${APP}` },
}

const containerStatus = z.object({
  name: z.string(),
  restartCount: z.int().catch(0),
  state: z
    .object({ waiting: z.unknown().optional(), running: z.object({ startedAt: z.string().nullish() }).nullish() })
    .catch({}),
  lastState: z.object({ terminated: z.unknown().optional() }).catch({}),
})

const serverPod = z.object({
  metadata: z.object({ name: z.string(), uid: z.string().optional(), labels: z.object({ 'k8s-app': z.literal(APP) }) }),
  spec: z.object({ nodeName: z.string().nullish(), serviceAccountName: z.string().nullish() }),
  status: z.object({ containerStatuses: z.array(containerStatus) }).catch({ containerStatuses: [] }),
})

/** Undefined for any other pod. */
export function toServerPod(object: unknown): ServerPod | undefined {
  const parsed = serverPod.safeParse(object)
  if (!parsed.success) return undefined
  const { metadata, spec, status } = parsed.data
  const container = status.containerStatuses.find(({ name }) => name === STOCK_CONTAINER)
  const restarts = container?.restartCount ?? 0
  const hasNeverRun = container?.state.waiting && restarts === 0 && !container.lastState.terminated
  const kind = spec.serviceAccountName === REPLACEMENT_ACCOUNT ? 'replacement' : 'stock'
  return {
    name: metadata.name,
    uid: metadata.uid ?? metadata.name,
    node: spec.nodeName ?? '',
    restarts,
    startedAt: container?.state.running?.startedAt ?? undefined,
    kind: hasNeverRun || !spec.nodeName ? 'pending' : kind,
  }
}

export const stockPodsAmong = (pods: ServerPod[]): ServerPod[] => pods.filter(({ kind }) => kind === 'stock')

export function logOfPod(api: Api, { name }: ServerPod): ReadLog {
  return (query) => readPodLog(api, { namespace: OPERATOR_NAMESPACE, pod: name, container: STOCK_CONTAINER }, query)
}

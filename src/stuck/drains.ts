// What keeps a node from being drained. Only a command reads this, since a server has no right to read workloads.
import { text as textOf } from 'node:stream/consumers'
import * as z from 'zod'
import { labelSelector, OPERATOR_NAMESPACE } from '../../schemas/kubernetes.js'
import type { NodeFacts } from '../cluster/nodes.js'
import { groupBy } from '../core/lists.js'
import { type ApiResource, checkedBy, type Objects, whyIncomplete } from '../kubernetes/objects.js'
import { selects } from '../kubernetes/selector.js'

export interface BlockedPod {
  /** With its namespace. */
  pod: string
  budget?: string
  source: 'objects' | 'log'
  /** The log says that a budget refuses its eviction. */
  isRefused?: boolean
  /** The budget may only wait for a pod to come back, as it does in every rollout. */
  mayPass: boolean
}

export interface Drains {
  /** The PodDisruptionBudgets that allow no disruption. */
  closedBudgets: string[]
  /** Why there may be more. */
  unknown?: string
  blockedByNode: Map<string, BlockedPod[]>
}

const CONTROLLER = 'machine-config-controller'
const LOG_LINES = 5000

const identity = z.object({ name: z.string(), namespace: z.string() })

const budget = z.object({
  metadata: identity,
  spec: z.object({ selector: labelSelector.optional(), unhealthyPodEvictionPolicy: z.string().optional() }).default({}),
  status: z
    .object({
      disruptionsAllowed: z.int().default(0),
      expectedPods: z.int().default(0),
      currentHealthy: z.int().default(0),
    })
    .optional(),
})

const pod = z.object({
  metadata: identity.extend({
    labels: z.record(z.string(), z.string()).optional(),
    deletionTimestamp: z.string().optional(),
    ownerReferences: z.array(z.object({ kind: z.string() })).default([]),
  }),
  spec: z.object({ nodeName: z.string().optional() }).default({}),
  status: z
    .object({
      phase: z.string().optional(),
      conditions: z.array(z.object({ type: z.string(), status: z.string() })).default([]),
    })
    .optional(),
})

type Budget = z.infer<typeof budget>
type Pod = z.infer<typeof pod>

const BUDGETS: ApiResource<Budget> = {
  apiVersion: 'policy/v1',
  kind: 'PodDisruptionBudget',
  read: checkedBy(budget),
  optional: 'budgets are not checked',
  isInEveryNamespace: true,
}

const podsIn = (namespace: string): ApiResource<Pod> => ({
  apiVersion: 'v1',
  kind: 'Pod',
  namespace,
  read: checkedBy(pod),
  optional: 'pods are not checked',
})

const nameOf = ({ metadata }: Budget | Pod): string => `${metadata.namespace}/${metadata.name}`

/** KubeVirt keeps such a budget for each virtual machine, and answers an eviction by moving that. */
const isClosed = ({ metadata, status }: Budget): boolean =>
  status?.disruptionsAllowed === 0 && status.expectedPods > 0 && !metadata.name.startsWith('kubevirt-disruption-budget')

const isRecovering = ({ status }: Budget): boolean =>
  status !== undefined && status.currentHealthy < status.expectedPods

/** These budgets keep the control plane's quorum. */
export const isQuorumGuard = (name: string): boolean => /^openshift-(etcd|kube-[\w-]+)\//.test(name)

function holdsBack({ spec: { selector, unhealthyPodEvictionPolicy } }: Budget, { metadata, status }: Pod): boolean {
  const isEvicted = !metadata.ownerReferences.some(({ kind }) => kind === 'DaemonSet' || kind === 'Node')
  const isReady = status?.conditions.some(({ type, status: state }) => type === 'Ready' && state === 'True')
  const isProtected =
    status?.phase === 'Running' &&
    !metadata.deletionTimestamp &&
    (isReady || unhealthyPodEvictionPolicy !== 'AlwaysAllow')
  // Unlike that of a pool, a budget's empty selector takes every pod.
  const takesAll =
    selector && Object.keys(selector.matchLabels ?? {}).length + (selector.matchExpressions?.length ?? 0) === 0
  return isEvicted && isProtected && (takesAll === true || selects(selector, metadata.labels))
}

async function controllerLog(objects: Objects): Promise<string> {
  const { api } = objects
  if (!api) {
    const files = (await objects.logFiles?.(OPERATOR_NAMESPACE, CONTROLLER)) ?? []
    const current = files.filter(({ name }) => name.startsWith('current'))
    return (await Promise.all(current.map((file) => textOf(file.open())))).join('\n')
  }
  const { items } = await objects.list({ ...podsIn(OPERATOR_NAMESPACE), label: { key: 'k8s-app', value: CONTROLLER } })
  const query = { container: CONTROLLER, tailLines: String(LOG_LINES) }
  const logs = items.map(({ metadata }) =>
    textOf(api.text(`/api/v1/namespaces/${OPERATOR_NAMESPACE}/pods/${metadata.name}/log`, { query })),
  )
  return (await Promise.all(logs)).join('\n')
}

const POD_IN_AN_ERROR =
  /error when (?:evicting pods\/|waiting for pod )"([\w.-]+)"(?: (?:-n|in namespace) "([\w.-]+)")?([^,\n]*)/g
const BY_A_BUDGET = 'disruption budget'

/** The log does not name the node of a refused eviction, so that counts only while this node alone is being drained. */
function blockedInLog(log: string, node: string, isOnlyDrain: boolean): BlockedPod[] {
  const ofNode = `node ${node}: `
  // The last drain begins after the last one that was done.
  const lines = log.slice(Math.max(0, log.lastIndexOf(`${ofNode}operation successful`))).split('\n')
  const start = lines.findIndex((line) => line.includes(`${ofNode}initiating drain`))
  const failure = lines.findLast((line) => line.includes(`${ofNode}Drain failed`))
  const refusals = start < 0 ? [] : lines.slice(start).filter((line) => line.includes(BY_A_BUDGET))
  const evidence = failure ?? (isOnlyDrain ? refusals.join('\n') : '')
  const pods = new Set(
    [...evidence.matchAll(POD_IN_AN_ERROR)].map(([, name, namespace]) => [namespace, name].filter(Boolean).join('/')),
  )
  return [...pods]
    .filter((name) => !lines.some((line) => line.includes(`${ofNode}Evicted pod ${name}`)))
    .map((name) => ({
      pod: name,
      source: 'log',
      mayPass: name.startsWith('openshift-'),
      isRefused: refusals.some((line) => line.includes(`"${name.split('/').at(-1)}"`)),
    }))
}

export async function readDrains(objects: Objects, nodes: NodeFacts[]): Promise<Drains> {
  const listed = await objects.list(BUDGETS)
  const closed = listed.items.filter(isClosed)
  const draining = nodes.filter(({ isDraining, reason = '' }) => isDraining || reason.includes('failed to drain'))
  const blockedByNode = new Map(draining.map(({ name }): [string, BlockedPod[]] => [name, []]))
  for (const [namespace, budgets] of groupBy(draining.length > 0 ? closed : [], ({ metadata }) => metadata.namespace)) {
    for (const one of (await objects.list(podsIn(namespace))).items) {
      const holding = budgets.find((candidate) => holdsBack(candidate, one))
      if (holding)
        blockedByNode
          .get(one.spec.nodeName ?? '')
          ?.push({ pod: nameOf(one), budget: nameOf(holding), source: 'objects', mayPass: isRecovering(holding) })
    }
  }
  const unexplained = [...blockedByNode].filter(([, pods]) => pods.length === 0)
  // Without the log, the answer names the command that shows it.
  const log = unexplained.length > 0 ? await controllerLog(objects).catch(() => '') : ''
  for (const [node, pods] of unexplained) pods.push(...blockedInLog(log, node, draining.length === 1))
  return { closedBudgets: closed.map(nameOf), unknown: whyIncomplete(listed), blockedByNode }
}

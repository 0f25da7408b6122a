// Which pools an object reaches.
import { BUILT_IN_POOL_NAMES, GROUP, KEYS, labelSelector, type Pool } from '../../schemas/kubernetes.js'
import { type JsonObject, valueAt } from '../core/json.js'
import { kindOf } from '../kubernetes/kinds.js'
import { fieldsOf } from '../kubernetes/objects.js'
import { selects } from '../kubernetes/selector.js'
import { isControlPlane } from '../machineconfig/objects.js'

/** A pool that the inputs lack has only its usual labels, and the cluster's own may have more. */
export interface KnownPool {
  value: Pool
  isAssumed: boolean
}

const POOL_LABEL = `pools.operator.${GROUP}/`
const NAMED_POOL =
  /"pools\.operator\.machineconfiguration\.openshift\.io\/([\w.-]+)"|"machineconfiguration\.openshift\.io\/role":"([\w.-]+)"/g
const NAMED_ROLE =
  /"node-role\.kubernetes\.io\/([\w.-]+)"|"machineConfigPool":\{"name":"([\w.-]+)"|"compliance\.openshift\.io\/scan-name":"[\w.-]*-(master|worker)"/g
const NEGATION = /"(NotIn|DoesNotExist)"/

/** The pool that a cluster has for a role, with the labels that the operator gives it, or that its docs ask for. */
export function poolOfRole(name: string): Pool {
  const labels: Record<string, string> = { [POOL_LABEL + name]: '' }
  if (isControlPlane(name) || BUILT_IN_POOL_NAMES.includes(name)) labels[`${GROUP}/mco-built-in`] = ''
  if (isControlPlane(name)) labels[`operator.${GROUP}/required-for-upgrade`] = ''
  return {
    metadata: { name, labels },
    spec: {
      machineConfigSelector: { matchLabels: { [KEYS.role]: name } },
      nodeSelector: { matchLabels: { [`node-role.kubernetes.io/${name}`]: '' } },
    },
  }
}

const namesIn = (text: string, pattern: RegExp): string[] =>
  [...text.matchAll(pattern)].flatMap(([, ...groups]) => groups.find(Boolean) ?? [])

export const poolSelectorOf = (object: JsonObject): unknown => valueAt(object, ['spec', 'machineConfigPoolSelector'])

/** A file that is applied to a built-in pool adds to its labels, so it keeps the usual ones. */
export function labelsOf({ metadata: { name, labels } }: Pool): Record<string, string> {
  return { ...(BUILT_IN_POOL_NAMES.includes(name) && poolOfRole(name).metadata.labels), ...labels }
}

/** The pools of an object's `machineConfigPoolSelector`. One that the inputs lack is known by its name in a label. */
export function poolsSelectedBy(object: JsonObject, pools: KnownPool[]): string[] {
  const given = poolSelectorOf(object)
  const selector = labelSelector.safeParse(given).data
  const known = new Set(pools.map(({ value }) => value.metadata.name))
  const absent = namesIn(JSON.stringify(given ?? ''), NAMED_POOL).filter((name) => !known.has(name))
  const matching = [...pools.map(({ value }) => value), ...absent.map(poolOfRole)].filter((pool) => {
    const { name } = pool.metadata
    return selects(selector, absent.includes(name) ? { ...labelsOf(pool), [KEYS.role]: name } : labelsOf(pool))
  })
  return [...new Set(matching.map(({ metadata }) => metadata.name))]
}

/** Whether a pool gets the MachineConfigs of a role. A custom pool that the inputs lack takes those of worker. */
export function takesRole(name: string, role: string, pools: KnownPool[]): boolean {
  const pool = pools.find(({ value }) => value.metadata.name === name)?.value
  if (!pool) return name === role || (role === 'worker' && !isControlPlane(name))
  return name === role || selects(pool.spec?.machineConfigSelector, { [KEYS.role]: role })
}

/** The roles that another operator's object names anywhere in it. Undefined if it may reach any pool. */
export function rolesNamedBy(object: JsonObject, pools: KnownPool[]): string[] | undefined {
  if (object.kind === 'ControlPlaneMachineSet') return ['master']
  const text = JSON.stringify([
    object.spec,
    object.kind === 'ComplianceRemediation' && fieldsOf(object.metadata).labels,
  ])
  if (NEGATION.test(text)) return undefined
  // A PerformanceProfile's selector is a plain map of labels.
  const asSelector = { spec: { machineConfigPoolSelector: { matchLabels: poolSelectorOf(object) } } }
  const selected = [object, asSelector].flatMap((selecting) => poolsSelectedBy(selecting, pools))
  const ofPools = [...selected, ...namesIn(text, NAMED_POOL)]
  const roles = ofPools.length > 0 ? ofPools : namesIn(text, NAMED_ROLE)
  const hasPool = (role: string): boolean => pools.some(({ value }) => value.metadata.name === role)
  const { selectsNodes } = kindOf(object) ?? {}
  if (roles.length === 0) return object.kind === 'KataConfig' ? ['worker'] : undefined
  return roles.flatMap((role) => (selectsNodes && !hasPool(role) ? [role, 'worker'] : [role]))
}

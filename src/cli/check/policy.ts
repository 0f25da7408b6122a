import { configMap, OPERATOR_NAMESPACE } from '../../../schemas/kubernetes.js'
import { NO_POLICY, type Policy } from '../../../schemas/policy.js'
import { digestOf } from '../../core/digest.js'
import { valueOrThrow } from '../../core/errors.js'
import { finding, type Finding } from '../../core/finding.js'
import { canonical, type JsonObject } from '../../core/json.js'
import { failed, failuresOf, ok, type Result } from '../../core/result.js'
import { readContents } from '../../files/read.js'
import { fullNameOf, identityOf } from '../../kubernetes/objects.js'
import type { NotChecked } from '../../report/report.js'
import { readPolicy } from '../../retirement/policy-file.js'

// The policy that `check` goes by: the one of `--policy`, or else the one that is deployed.

/** Where the manifests in deploy/ put it. Of several installs, the one that serves the most nodes comes first. */
export const DEPLOYED_POLICIES = [
  { namespace: OPERATOR_NAMESPACE, name: 'machine-config-server-policy' },
  { namespace: OPERATOR_NAMESPACE, name: 'machine-config-server-beside-policy' },
  { namespace: 'openshift-machine-config-observer', name: 'machine-config-server-policy' },
]

const POLICY_KEY = 'policy.yaml'

export interface PolicyConfigMaps {
  found: JsonObject[]
  /** Why a deployed policy may exist that is not among them. */
  unseen?: string
}

export interface ChosenPolicy {
  policy: Policy
  /** The file or ConfigMap that it came from. Undefined if there is none. */
  source?: string
  findings: Finding[]
  notChecked: NotChecked[]
}

function rankOf(object: JsonObject): number {
  const { namespace = OPERATOR_NAMESPACE, name } = identityOf(object)
  return DEPLOYED_POLICIES.findIndex((known) => known.namespace === namespace && known.name === name)
}

export const isPolicyConfigMap = (object: JsonObject): boolean => rankOf(object) >= 0

function readDeployed(object: JsonObject): { source: string; read: Result<Policy> } {
  const source = `ConfigMap ${fullNameOf(object)}`
  const text = configMap.safeParse(canonical(object)).data?.data?.[POLICY_KEY]
  if (text) return { source, read: readPolicy(ok(Buffer.from(text)), source) }
  const place = { file: source, path: [] }
  const remedy = 'To retire nothing, write `retire: []` there.'
  return {
    source,
    read: failed(finding('error', 'unreadable', `its ${POLICY_KEY} is missing or empty`, place, remedy)),
  }
}

const policyNotChecked = (why: string): NotChecked[] => [{ subject: 'policy', why }]

function chooseDeployed({ found, unseen }: PolicyConfigMaps): ChosenPolicy {
  const deployed = found.toSorted((a, b) => rankOf(a) - rankOf(b)).map(readDeployed)
  const findings = failuresOf(deployed.map(({ read }) => read))
  const [first] = deployed
  if (!first?.read.ok) {
    // A running server keeps its last valid policy, which cannot be seen from here.
    const why = first ? `${first.source} is not valid` : unseen
    const notChecked = why ? policyNotChecked(`nothing retires, since no --policy is given and ${why}`) : []
    return { policy: NO_POLICY, findings, notChecked }
  }
  const { source } = first
  const policy = first.read.value
  const other = deployed.find(({ read }) => read.ok && digestOf(read.value) !== digestOf(policy))
  const notChecked = other ? policyNotChecked(`${other.source} differs from ${source}, and was not used`) : []
  return { policy, source, findings, notChecked }
}

/** A file that is given but not valid ends the command. */
export async function choosePolicy(file: string | undefined, deployed: PolicyConfigMaps): Promise<ChosenPolicy> {
  if (file === undefined) return chooseDeployed(deployed)
  const policy = valueOrThrow(readPolicy(await readContents(file), file))
  return { policy, source: file, findings: [], notChecked: [] }
}

import { isDeepStrictEqual } from 'node:util'
import { configMap, OPERATOR_NAMESPACE } from '../../schemas/kubernetes.js'
import { NO_POLICY, type Policy, policy } from '../../schemas/policy.js'
import { checkSchema } from '../core/check-schema.js'
import { FindingsError } from '../core/errors.js'
import { failed, type Finding, finding, ok, type Result } from '../core/finding.js'
import { readDocuments } from '../documents/read.js'
import { type Contents, readContents } from '../files/read.js'
import { checkedBy, type Listed, type Located, type Objects, whyIncomplete } from '../kubernetes/objects.js'
import { USAGE_RECORD } from '../usage/stores.js'

export interface PolicyFile {
  path: string
  /** The last valid policy. */
  policy: Policy | undefined
  errors: Finding[]
  warnings: Finding[]
  /** The policy is that of a file of zero bytes. */
  isFromEmptyFile?: boolean
}

function readPolicy(contents: Contents, file: string): Result<Policy> {
  const documents = contents.ok ? readDocuments(contents.value, file) : contents
  if (!documents.ok) return documents
  const [first, second] = documents.value
  if (second) {
    return failed(finding('error', 'unreadable', 'a policy is one document', second.place, 'Join the documents.'))
  }
  return checkSchema(policy, first?.value ?? {}, first?.place ?? { file, path: [] })
}

/** A policy without a single setting is more likely a slip than a wish. */
function warningsOf(contents: Contents, file: string): Finding[] {
  const documents = contents.ok ? readDocuments(contents.value, file).value : undefined
  if (!documents || documents.some(({ value }) => value !== undefined && value !== null)) return []
  return [finding('warning', 'policy-emptied', 'holds no policy, so nothing retires', { file, path: [] })]
}

/** Reads a policy file that may have been read before. */
export function loadPolicy(contents: Contents, path: string, previous?: PolicyFile): PolicyFile {
  const unchanged = { path, policy: undefined, ...previous, errors: [], warnings: [] }
  const isEmpty = contents.value?.length === 0

  // `generate > policy.yaml` empties the file first, and a spec that is served in that moment stays on for quietFor.
  if (isEmpty && previous?.policy && !previous.isFromEmptyFile) {
    const message = 'has become empty, so the last valid policy stays in force; to retire nothing, write `retire: []`'
    return { ...unchanged, warnings: [finding('warning', 'policy-emptied', message, { file: path, path: [] })] }
  }

  const read = readPolicy(contents, path)
  if (!read.ok) return { ...unchanged, errors: read.findings }
  return { ...unchanged, policy: read.value, warnings: warningsOf(contents, path), isFromEmptyFile: isEmpty }
}

/** Where the manifests in deploy/ put it. Of several installs, the one that serves the most nodes comes first. */
const DEPLOYED_POLICIES = [
  { namespace: OPERATOR_NAMESPACE, name: 'machine-config-server-policy' },
  { namespace: OPERATOR_NAMESPACE, name: 'machine-config-server-beside-policy' },
  { namespace: 'openshift-machine-config-observer', name: 'machine-config-server-policy' },
]

const POLICY_KEY = 'policy.yaml'

export interface ChosenPolicy {
  policy: Policy
  /** The file or ConfigMap that it came from. Undefined if there is none. */
  source?: string
  findings: Finding[]
  /** Why another policy may be in force. */
  doubt?: string
}

function policyInConfigMap(located: Located, source: string): PolicyFile {
  const text = checkedBy(configMap)(located).value?.data?.[POLICY_KEY]
  if (text) return loadPolicy(ok(Buffer.from(text)), source)
  const remedy = 'To retire nothing, write `retire: []` there.'
  const error = finding(
    'error',
    'unreadable',
    `its ${POLICY_KEY} is missing or empty`,
    { file: source, path: [] },
    remedy,
  )
  return { path: source, policy: undefined, errors: [error], warnings: [] }
}

/** A usage record shows that there is an install, whose policy may be in a namespace that was not dumped. */
async function whyDeployedIsUnseen(objects: Objects, lists: Listed<PolicyFile>[]): Promise<string | undefined> {
  const unreadable = lists
    .filter(({ gap }) => gap?.cause !== 'absent')
    .map(whyIncomplete)
    .find(Boolean)
  if (unreadable) return `the deployed one cannot be read: ${unreadable}`
  const hasInstall = objects.origin === 'dump' && (await objects.list(USAGE_RECORD)).items.length > 0
  return hasInstall ? 'the inputs have a usage record, but no deployed policy' : undefined
}

/** The policy that is deployed in a cluster, for a command that is given none. */
export async function readDeployedPolicy(objects: Objects): Promise<ChosenPolicy> {
  const lists = await Promise.all(
    DEPLOYED_POLICIES.map(({ namespace, name }) => {
      const read = (located: Located): Result<PolicyFile> =>
        ok(policyInConfigMap(located, `ConfigMap ${namespace}/${name}`))
      return objects.list({ apiVersion: 'v1', kind: 'ConfigMap', namespace, name, read })
    }),
  )
  const deployed = lists.flatMap(({ items }) => items)
  const findings = deployed.flatMap(({ errors, warnings }) => [...errors, ...warnings])
  const [first] = deployed
  if (!first?.policy) {
    // A running server keeps its last valid policy, which cannot be seen from here.
    const why = first ? `${first.path} is not valid` : await whyDeployedIsUnseen(objects, lists)
    return { policy: NO_POLICY, findings, doubt: why && `nothing retires, since no --policy is given and ${why}` }
  }
  const other = deployed.find((file) => file.policy && !isDeepStrictEqual(file.policy, first.policy))
  const doubt = other && `${other.path} differs from ${first.path}, and was not used`
  return { policy: first.policy, source: first.path, findings, doubt }
}

/** A file that is not valid ends the command. */
export async function readGivenPolicy(file: string): Promise<ChosenPolicy> {
  const { policy: given, errors, warnings } = loadPolicy(await readContents(file), file)
  if (!given) throw new FindingsError(errors)
  return { policy: given, source: file, findings: warnings }
}

// What `why` adds to a cause from the configs themselves.
import { type MachineConfig } from '../../schemas/kubernetes.js'
import { isDegraded } from '../cluster/membership.js'
import type { NodeFacts } from '../cluster/nodes.js'
import { conditionIn } from '../cluster/operators.js'
import { describe, type Finding, isError } from '../core/finding.js'
import { valueAt } from '../core/json.js'
import { shellWord, some } from '../core/wording.js'
import { findingsOfPool, poolStateOf, type State } from '../diff/effect.js'
import { type Disclosure, disclosureFor, shownLine } from '../diff/secrets.js'
import { octal } from '../ignition/config.js'
import type { Manifest } from '../kubernetes/manifest.js'
import { fieldsOf, type Objects } from '../kubernetes/objects.js'
import { isAuthored, MACHINE_CONFIGS, poolOfRendered } from '../machineconfig/objects.js'
import { changesTheOperatorRefuses, daemonConfigOf } from '../machineconfig/running-pool.js'
import type { Standing, Stuck } from './causes.js'
import { daemonOf, onNode } from './daemon-errors.js'
import { ownerFinder, titleOfOwner } from './owners.js'

type Config = Manifest<MachineConfig>

export interface Inquiry {
  objects: Objects
  /** With each pool merged afresh. */
  state: State
  disclosure: Disclosure
}

const PLAIN_PATH = /^[\w@:./+-]+$/

/** It holds a whole file, of which nothing is known. */
const DATA_URL = /\bdata:[^,\s]{0,100},/

async function configNamed({ objects }: Inquiry, wanted: string | undefined): Promise<Config | undefined> {
  const { items } = await objects.list(MACHINE_CONFIGS, ({ name }) => name === wanted)
  return items.find(({ name }) => name === wanted)
}

/** A message of the operator can quote a config, so it is shown as `diff` would show the contents of a unit. */
function quoted(source: string, message: string | undefined, disclosure: Disclosure): string[] {
  if (!message) return []
  const needed = DATA_URL.test(message) ? 'secrets' : disclosureFor({ kind: 'message', name: '' }, Buffer.from(message))
  const isShown = disclosure === 'secrets' || disclosure === needed
  return [
    isShown
      ? `${source} says: ${shownLine(message, disclosure)}`
      : `${source} may quote a secret, so only --show-${needed} shows it.`,
  ]
}

function restoring(path: string, node: NodeFacts, pool: string, config: Config | undefined, name: string): string[] {
  if (!PLAIN_PATH.test(path)) return [`Put back the contents and the mode that ${name} has for it.`]
  const file = daemonConfigOf(config?.value?.spec).storage?.files?.find((entry) => entry.path === path)
  const expectedMode = /expected: \S+\/(0[0-7]+)/.exec(node.reason ?? '')?.[1] ?? (config && octal(file?.mode ?? 0o644))
  const chmod = `chmod ${expectedMode ?? 'MODE'} ${path}`
  if (node.reason?.includes('mode mismatch'))
    return [`Put back its mode, without a reboot: ${onNode(node.name, chmod)}`]
  const fetch = `oc get mc ${shellWord(name)} -o yaml | machine-config-server render ${shellWord(pool)} --from - --file ${path}`
  const write = node.reason?.includes('could not stat') ? `umask 077; cat > ${path} && ${chmod}` : `cat > ${path}`
  // The contents may be large or secret, so they go through a private file and standard input.
  const copy = `oc exec -i ${daemonOf(node.name)} -- chroot /rootfs sh -c '${write}'`
  return [
    `Put back the expected contents, without a reboot: f=$(mktemp) && ${fetch} > "$f" && ${copy} < "$f"; rm -f "$f"`,
  ]
}

async function withDrift(
  stuck: Stuck,
  subject: string,
  node: NodeFacts,
  parts: Config[],
  inquiry: Inquiry,
): Promise<Stuck> {
  const { pool = '' } = stuck
  const name = /validating against (rendered-[\w.-]+)/.exec(node.reason ?? '')?.[1] ?? node.current ?? ''
  const owner = ownerFinder(parts)(subject)
  const ownership = owner ? `It belongs to ${titleOfOwner(owner)}.` : 'No MachineConfig that is known has it today.'
  const restore = subject.startsWith('/') ? restoring(subject, node, pool, await configNamed(inquiry, name), name) : []
  return { ...stuck, evidence: [...stuck.evidence, ownership], fixes: [...restore, ...stuck.fixes] }
}

/** The refusals, each with the MachineConfigs that have an entry there which the running config lacks. */
function refusalsBetween(
  running: Config | undefined,
  wanted: MachineConfig['spec'],
  parts: Config[],
  { release, overrides }: State,
): Finding[] {
  if (!running?.value || !wanted) return []
  const keysAt = (config: Config, field: string): unknown[] =>
    [valueAt(config.value, field.split('.')) || []]
      .flat()
      .map((entry) => fieldsOf(entry).path ?? fieldsOf(entry).device ?? fieldsOf(entry).name ?? entry)
  return changesTheOperatorRefuses(running.value.spec, wanted, release, overrides).map((found) => {
    const field = found.path ?? ''
    const setting = parts.filter((part) => isAuthored(part.metadata) && keysAt(part, field).length > 0)
    const adding = setting.filter((part) => keysAt(part, field).some((key) => !keysAt(running, field).includes(key)))
    const names = (adding.length > 0 ? adding : setting).map(({ name }) => name)
    return {
      ...found,
      object:
        names.length > 0 ? `MachineConfig ${some(names, ' or ')}` : 'a MachineConfig that has been changed or deleted',
    }
  })
}

function withFindings(stuck: Stuck, findings: Finding[]): Stuck {
  if (findings.length === 0) return stuck
  const evidence = findings.map((found) => `${describe({ ...found, file: undefined })}.`)
  return {
    ...stuck,
    evidence: [...stuck.evidence, ...evidence],
    fixes: [...new Set(findings.map(({ object, path, remedy }) => [object, path, remedy].filter(Boolean).join(': ')))],
  }
}

export async function withDetails(stuck: Stuck, { pool, nodes }: Standing, inquiry: Inquiry): Promise<Stuck> {
  const { state, disclosure } = inquiry
  const { parts, spec } = poolStateOf(state, pool.metadata.name)
  const node = nodes.find(({ name }) => name === stuck.nodes[0])
  if (stuck.cause === 'render') {
    const running = await configNamed(inquiry, pool.spec?.configuration?.name)
    const errors = findingsOfPool(state.catalog, pool.metadata.name).filter(
      (found) => isError(found) || found.code === 'operator-rejects' || found.code === 'decimal-mode',
    )
    const message = quoted(
      "The operator's message",
      conditionIn(pool.status?.conditions, 'RenderDegraded')?.message,
      disclosure,
    )
    const explained = withFindings(stuck, errors.length > 0 ? errors : refusalsBetween(running, spec, parts, state))
    return { ...explained, evidence: [...explained.evidence, ...message] }
  }
  if (!node || !isDegraded(node)) return stuck
  // The reason for drift in a named file says no more than the summary.
  if (stuck.cause === 'drift' && stuck.subject) return withDrift(stuck, stuck.subject, node, parts, inquiry)
  const told = { ...stuck, evidence: [...stuck.evidence, ...quoted('Its reason', node.reason, disclosure)] }
  if (stuck.cause === 'irreconcilable') {
    const [running, wanted] = [await configNamed(inquiry, node.current), await configNamed(inquiry, node.desired)]
    return withFindings(told, refusalsBetween(running, wanted?.value?.spec, parts, state))
  }
  const owner = stuck.cause === 'unit' ? ownerFinder(parts)(stuck.subject ?? '') : undefined
  return owner ? { ...told, evidence: [...told.evidence, `It belongs to ${titleOfOwner(owner)}.`] } : told
}

/** A sentence for each config that nodes run or are to run, and that the inputs lack although they have others. */
export async function absentConfigs(nodes: NodeFacts[], { objects }: Inquiry): Promise<string[]> {
  const { items } = await objects.headsOf(MACHINE_CONFIGS)
  if (!items.some(poolOfRendered)) return []
  return [...new Set(nodes.flatMap(({ current, desired }) => [current ?? [], desired ?? []].flat()))]
    .filter((config) => !items.some(({ name }) => name === config))
    .map(
      (config) =>
        `Nodes need ${config}, which is not among the inputs. If it was deleted, create it again from a backup.`,
    )
}

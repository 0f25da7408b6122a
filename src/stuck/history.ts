// What changed from each rendered config of a pool to the next.
import { KEYS, type MachineConfig } from '../../schemas/kubernetes.js'
import { targetOf } from '../cluster/membership.js'
import { NODES } from '../cluster/nodes.js'
import { UserError } from '../core/errors.js'
import { parseRelease } from '../core/versions.js'
import { plural, some } from '../core/wording.js'
import { changedParts, type NodeUpdate, nodeUpdateOf, refusedFor } from '../diff/disruption.js'
import { poolStateOf } from '../diff/effect.js'
import { shownValue } from '../diff/secrets.js'
import type { Manifest } from '../kubernetes/manifest.js'
import { type Head, whyIncomplete } from '../kubernetes/objects.js'
import { isAuthored, MACHINE_CONFIGS, poolOfRendered } from '../machineconfig/objects.js'
import { changesTheOperatorRefuses } from '../machineconfig/running-pool.js'
import { absentConfigs, type Inquiry } from './details.js'
import { ownerFinder, titleOfOwner } from './owners.js'

export interface HistoryEntry {
  name: string
  created?: string
  release?: string
  /** How many nodes run it now, if the Nodes are known. */
  nodes?: number
  isTarget: boolean
  /** The release before, if this config came with an upgrade. */
  upgradedFrom?: string
  /** Against the config that was made before it. Left out if there is none, or one of the two cannot be read. */
  changes?: { what: string; by?: string }[]
  update?: NodeUpdate
}

export interface History {
  pool: string
  /** The newest first. */
  configs: HistoryEntry[]
  /** How many older ones are not listed. */
  older: number
  /** What the objects cannot tell. */
  caveats: string[]
}

type Config = Manifest<MachineConfig>

const releaseOf = (head: Head | undefined): string | undefined => head?.annotations?.[KEYS.release] || undefined

const argumentsOf = ({ value }: Config): string[] =>
  (value?.spec?.kernelArguments ?? []).flatMap((entry) => entry.split(/\s+/))

/** Each with the name by which its owner is found. */
function changesFrom(before: Config, after: Config, inquiry: Inquiry): { what: string; subject: string }[] {
  const lacking = (from: Config, other: Config, verb: string): { what: string; subject: string }[] =>
    argumentsOf(from)
      .filter((argument) => !argumentsOf(other).includes(argument))
      .map((argument) => ({
        what: `kernel argument ${String(shownValue('kernelArguments', argument, inquiry.disclosure))} ${verb}`,
        subject: argument,
      }))
  const ofArguments = [...lacking(after, before, 'added'), ...lacking(before, after, 'removed')]
  const [had, has] = [ownerFinder([before]), ownerFinder([after])]
  return changedParts(before.value?.spec ?? {}, after.value?.spec ?? {}).flatMap((part) => {
    if (part === 'kernelArguments' && ofArguments.length > 0) return ofArguments
    const subject = part.replace(/^(file|unit|user) /, '')
    const verb = has(subject) ? 'added' : 'removed'
    return [{ what: `${part} ${!had(subject) === !has(subject) ? 'changed' : verb}`, subject }]
  })
}

function updateBetween(before: Config, after: Config, releaseName: string | undefined, { state }: Inquiry): NodeUpdate {
  const [old = {}, next = {}] = [before.value?.spec, after.value?.spec]
  const release = parseRelease(releaseName) ?? state.release
  const refusals = changesTheOperatorRefuses(old, next, release, state.overrides).map(({ message }) => message)
  const update =
    refusals.length > 0
      ? refusedFor(refusals)
      : nodeUpdateOf(old, next, { release, policy: state.policy, rendered: [] })
  return state.isSingleNode ? { ...update, drain: false } : update
}

export async function historyOf(name: string, limit: number, inquiry: Inquiry): Promise<History> {
  const { objects, state } = inquiry
  const listed = await objects.headsOf(MACHINE_CONFIGS)
  const { pool, parts } = poolStateOf(state, name)
  const target = pool?.value && targetOf(pool.value)
  // Times are in whole seconds, and of two that were made at once the target came last.
  const targetFirst = (a: Head, b: Head): number => Number(b.name === target) - Number(a.name === target)
  const heads = listed.items
    .filter((head) => poolOfRendered(head) === name)
    .sort((a, b) => (b.creationTimestamp ?? '').localeCompare(a.creationTimestamp ?? '') || targetFirst(a, b))
  const unread = whyIncomplete(listed)
  if (heads.length === 0) {
    const known = [...new Set(listed.items.flatMap((head) => poolOfRendered(head) ?? []))]
    throw new UserError(
      `there is no rendered config of pool ${name}; ${unread ?? (known.length > 0 ? `the pools are: ${some(known)}` : 'the inputs have none of any pool')}`,
    )
  }
  const needed = new Set(heads.slice(0, limit + 1).map((head) => head.name))
  const read = (await objects.list(MACHINE_CONFIGS, (meta) => needed.has(meta.name))).items.filter((config) =>
    needed.has(config.name),
  )
  const configOf = (head: Head | undefined): Config | undefined =>
    read.find((config) => config.name === head?.name && config.value)
  const nodes = await objects.list(NODES)
  const ownerOf = ownerFinder(parts)
  const countOn = (config: string): number => nodes.items.filter(({ current }) => current === config).length

  const configs = heads.slice(0, limit).map((head, index): HistoryEntry => {
    const [before, after, release] = [configOf(heads[index + 1]), configOf(head), releaseOf(head)]
    const earlierRelease = releaseOf(heads[index + 1])
    const upgradedFrom = release && earlierRelease !== release ? earlierRelease : undefined
    const entry = {
      name: head.name,
      created: head.creationTimestamp,
      release,
      nodes: nodes.gap ? undefined : countOn(head.name),
      isTarget: head.name === target,
      upgradedFrom,
    }
    if (!before || !after) return entry
    const changes = changesFrom(before, after, inquiry).map(({ what, subject }) => {
      const owner = ownerOf(subject)
      const isByUpgrade = upgradedFrom !== undefined && (!owner || !isAuthored(owner.metadata))
      return { what, by: isByUpgrade ? `the upgrade from ${upgradedFrom} to ${release}` : owner && titleOfOwner(owner) }
    })
    return { ...entry, changes, update: updateBetween(before, after, release, inquiry) }
  })

  const onOlder = heads.slice(limit).reduce((sum, head) => sum + countOn(head.name), 0)
  const hasReturned = target !== undefined && target !== heads[0]?.name && heads.some((head) => head.name === target)
  const caveats = [
    hasReturned && `The pool has returned to ${target}. No object tells when.`,
    ...(await absentConfigs(
      nodes.items.filter(({ current }) => current && poolOfRendered({ name: current }) === name),
      inquiry,
    )),
    onOlder > 0 && `Older configs still run on ${plural(onOlder, 'node')}.`,
    heads.some((head) => !head.creationTimestamp) && 'Some configs have no creation time, so the order may be wrong.',
    read.some(({ isRedacted }) => isRedacted) && 'Contents have been redacted, so a change to them is not seen.',
    unread && `There may be more, since ${unread}.`,
    'A return to an earlier config makes no new one, a node may skip a config, and old ones may have been pruned.',
    "Owners and reboots are judged by today's MachineConfigs and disruption policy.",
  ]
  return {
    pool: name,
    configs,
    older: Math.max(0, heads.length - limit),
    caveats: caveats.filter((caveat) => typeof caveat === 'string'),
  }
}

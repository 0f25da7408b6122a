import type { Requirement } from '../../schemas/policy.js'
import { spec2Sources, titlesOf, whyBootSourcesAreUnknown } from '../cluster/boot-sources.js'
import { compareReleases, isSpec2, nameOf } from '../core/versions.js'
import { isoTime, minuteOf, plural, some } from '../core/wording.js'
import { CANNOT_TURN_OFF, isSpec2Off, retirementOf, waysToMeet } from '../retirement/capabilities.js'
import {
  quietForMs,
  recentEntries,
  refusedSpec2,
  usesOf,
  watchedEnoughAt,
  whySilenceIsUnknown,
} from '../retirement/use.js'
import { wasDenied } from '../usage/machine-table.js'
import { EFFECTS_OF_A_CHANGE, unknownSourceFindings } from './boot-sources.js'
import { spec2InUse } from './conditions.js'
import type { Situation } from './facts.js'
import type { Spec2Verdict } from './report.js'
import { whoWasRefused } from './wording.js'

// The answer to "Can spec 2 be turned off?", and what to do next.

const UPDATE_BOOT_IMAGE = 'update the boot image and its pointer config (the user-data Secret) together'

/** Something that keeps the answer from being yes. */
interface ReasonToKeep {
  message: string
  /** A count, if the message may be a long list. */
  summary?: string
  nextStep?: string
  /** When it passes by itself, if it does. */
  endsAt?: number
}

function requestReasons(situation: Situation): ReasonToKeep[] {
  const { policy } = situation
  const uses = usesOf(situation, policy).filter(({ spec }) => isSpec2(spec))
  const refusals = refusedSpec2(situation, policy)
  const times = [...uses, ...refusals].map(({ last }) => Date.parse(last))
  if (times.length === 0) return []

  const messages = uses.length > 0 ? [spec2InUse(situation).message] : []
  if (refusals.length > 0) messages.push(some(refusals.map(whoWasRefused), '; '))
  const nextStep = `For these clients, ${UPDATE_BOOT_IMAGE}.`
  const pools = new Set([...uses, ...refusals].map(({ pool }) => pool))
  const summary = `machines of ${plural(pools.size, 'pool')} asked for spec 2 in the last ${policy.quietFor}`
  return [{ message: messages.join('; '), summary, nextStep, endsAt: Math.max(...times) + quietForMs(policy) }]
}

/** The record leaves out clients that a guard denied, so that no stranger can block an upgrade. */
function deniedReasons({ machineTable, now, policy }: Situation): ReasonToKeep[] {
  const denied = (machineTable?.fetches ?? []).filter(
    (fetch) => isSpec2(fetch.spec ?? '') && wasDenied(fetch) && now - fetch.time < quietForMs(policy),
  )
  if (denied.length === 0) return []
  const latest = Math.max(...denied.map(({ time }) => time))
  const addresses = [...new Set(denied.map(({ address }) => address))]
  const message = `a request for spec 2 from ${some(addresses)} was denied`
  const nextStep = `If the denied client is your node, ${UPDATE_BOOT_IMAGE}.`
  return [{ message, nextStep, endsAt: latest + quietForMs(policy) }]
}

function bootSourceReasons({ bootSources }: Situation): ReasonToKeep[] {
  const sources = spec2Sources(bootSources)
  if (sources.length === 0) return []
  const kinds = [...new Set(sources.map(({ kind }) => kind))]
  const effects = kinds.flatMap((kind) => EFFECTS_OF_A_CHANGE[kind] ?? [])
  const message = `${titlesOf(sources)} boots from a spec 2 pointer config`
  return [
    {
      message,
      summary: `a spec 2 pointer config is used by ${plural(sources.length, 'boot source')}`,
      nextStep: [`For each ${some(kinds, ' and ')}, ${UPDATE_BOOT_IMAGE}.`, ...effects].join(' '),
    },
  ]
}

function requirementReasons(situation: Situation): ReasonToKeep[] {
  const needsSpec2 = (requirement: Requirement): boolean => {
    const ways = waysToMeet(requirement, situation)
    return ways.length > 0 && ways.every(isSpec2)
  }
  const names = situation.policy.requires.filter(needsSpec2).map(({ name }) => name)
  if (names.length === 0) return []
  const message = `only spec 2 meets the requirement of ${some(names)}`
  return [{ message, nextStep: 'Update each dependent, and then its `requires` entry in the policy.' }]
}

/** What could hide a user of spec 2. */
function blindSpots(situation: Situation): ReasonToKeep[] {
  const { usage, policy, bootSources, unread } = situation
  const spots: ReasonToKeep[] = []
  const unwatched = whySilenceIsUnknown(situation, policy)
  if (unwatched) spots.push({ message: unwatched, nextStep: usage.remedy, endsAt: watchedEnoughAt(situation, policy) })

  const whyUnknown = whyBootSourcesAreUnknown(bootSources)
  if (whyUnknown) spots.push({ message: whyUnknown, nextStep: unknownSourceFindings(situation)[0]?.remedy })
  // In a dump of a cluster, such a file may hold a MachineSet.
  if (bootSources && unread.some(({ object }) => object === undefined)) {
    spots.push({ message: 'an input cannot be read', nextStep: 'Fix or exclude the input that cannot be read.' })
  }
  return spots
}

function adviceFor(reasons: ReasonToKeep[]): Pick<Spec2Verdict, 'nextStep' | 'yesAt'> {
  const steps = reasons.flatMap(({ nextStep }) => nextStep ?? [])
  const ends = reasons.flatMap(({ endsAt }) => endsAt ?? [])
  if (ends.length < reasons.length) return { nextStep: steps.join(' ') || 'Look again in a few minutes.' }
  const yesAt = Math.max(...ends)
  const wait = `If requests stay watched and no node asks for spec 2, the answer becomes yes on ${minuteOf(yesAt)}.`
  return { nextStep: [...steps, wait].join(' '), yesAt: isoTime(yesAt) }
}

function howToTurnOff({ observing, capabilities, policy, policyFile, release }: Situation): string {
  if (observing) return 'To turn it off, replace the stock server with `start`, and retire spec 2 in its policy.'
  const stillOn = capabilities.filter(({ spec, state }) => isSpec2(spec) && state !== 'off')
  const releases = stillOn.flatMap(({ spec }) => retirementOf('serving', spec, policy)?.release ?? [])
  const last = releases.sort(compareReleases).at(-1)

  if (last && releases.length === stillOn.length) {
    const plan = `The policy turns it off in ${nameOf(last)}`
    if (release) return `${plan}. To turn it off today, remove \`in\` from that rule.`
    return `${plan}, but the running release is not known. Pass it as --payload-version.`
  }
  if (policyFile === undefined) return 'Write `retire: [{serving: 2.x}]` to a file, and pass it as --policy.'
  if (policy.retire.length > 0) return `Add the rule \`{serving: 2.x}\` to the \`retire\` list in ${policyFile}.`
  return `Set \`retire: [{serving: 2.x}]\` in ${policyFile}.`
}

function scriptCaveat(situation: Situation): string[] {
  const entries = recentEntries(situation, situation.policy).filter(({ spec }) => isSpec2(spec))
  const pools = [...new Set(entries.map(({ pool }) => pool))]
  if (pools.length === 0) return []
  return [`clients that did not name it in Accept, such as scripts, still got it for ${some(pools)}`]
}

function verdictWhileOn(situation: Situation): Spec2Verdict {
  const users = [
    ...requestReasons(situation),
    ...deniedReasons(situation),
    ...bootSourceReasons(situation),
    ...requirementReasons(situation),
  ]
  const spots = blindSpots(situation)
  const messagesOf = (reasons: ReasonToKeep[]): string[] => reasons.map(({ message }) => message)
  if (users.length > 0) {
    const summary = users.map((user) => user.summary ?? user.message).join('; ')
    return { answer: 'no', message: messagesOf(users).join('; '), summary, ...adviceFor([...users, ...spots]) }
  }

  if (spots.length > 0) {
    const unknown = `no node is known to have been served spec 2, but ${messagesOf(spots).join(', and ')}`
    return { answer: 'unknown', message: [unknown, ...scriptCaveat(situation)].join('; '), ...adviceFor(spots) }
  }
  const message = [spec2InUse(situation).message, ...scriptCaveat(situation)].join('; ')
  return { answer: 'yes', message, nextStep: howToTurnOff(situation) }
}

function verdictWhileOff(situation: Situation): Spec2Verdict {
  const message = 'the policy has retired spec 2, and requests for it are refused'
  if (!situation.usage.stockServerRuns) {
    const nextStep = 'A node that still asks for it waits, and is reported. To turn it on again, remove its rule.'
    return { answer: 'off', message, nextStep }
  }
  return {
    answer: 'off',
    message: `${message} here, but the stock server still serves it: ${spec2InUse(situation).message}`,
    nextStep: 'To turn it off for every node, replace the stock server.',
  }
}

export function spec2Verdict(situation: Situation): Spec2Verdict {
  if (isSpec2Off(situation.capabilities)) return verdictWhileOff(situation)
  const verdict = verdictWhileOn(situation)
  return situation.observing ? { ...verdict, message: `${verdict.message}; ${CANNOT_TURN_OFF}` } : verdict
}

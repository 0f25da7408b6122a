import { LABEL_VALUE } from '../../schemas/kubernetes.js'
import type { HttpCode } from '../core/codes.js'
import { type Finding, finding, type Problem } from '../core/finding.js'
import { parseMacAddress, splitMacList } from '../core/mac-address.js'
import { isIgnitionAgent } from '../core/user-agent.js'
import { isoTime } from '../core/wording.js'
import { isOff } from '../retirement/capabilities.js'
import { recentRefusals, WAITING_MS } from '../retirement/use.js'
import { type Boot, gotConfig, supersedes } from '../usage/boots.js'
import { whyRefused } from './clients.js'
import type { Situation } from './facts.js'
import type { WaitingClient } from './report.js'

// The machines that are waiting for a config. One that would be served at its next retry is left out.

/** Where the report cannot tell whether a cause still holds, a machine waits for as long as it keeps retrying. */
const STILL_RETRYING_MS = 300_000
/** For these the report works out what the next retry would get. */
const CAUSES_IN_INPUTS: (HttpCode | undefined)[] = [
  'invalid-input',
  'untranslatable',
  'spec-retired',
  'unknown-pool',
  'unknown-host',
  'bad-parameter',
]

const couldBeAHost = (asked: string): boolean => LABEL_VALUE.test(asked) || splitMacList(asked).some(parseMacAddress)

function whyWaiting(boot: Boot, situation: Situation): string | undefined {
  const { pool, spec, code, time, hostQuery } = boot
  const { pools, now } = situation
  if (!spec || !pools || !CAUSES_IN_INPUTS.includes(code))
    return now - time < STILL_RETRYING_MS ? boot.cause : undefined
  if (pools.every(({ name }) => name !== pool)) return boot.cause ?? `there is no pool ${pool}`
  if (code === 'spec-retired' && boot.cause && isOff(spec, situation.capabilities)) return boot.cause
  const failedSpec = code === 'untranslatable' ? spec : undefined
  return (
    whyRefused(pool, spec, situation) ?? (hostQuery && situation.refusalOfHost(pool, hostQuery, failedSpec)?.detail)
  )
}

/** The record also has the machines that other replicas served. */
const servedInRecord = ({ usage }: Situation): Pick<Boot, 'address' | 'pool' | 'host' | 'time'>[] =>
  usage.entries.flatMap(({ pool, clients }) =>
    clients
      .filter(({ agent }) => isIgnitionAgent(agent))
      .map(({ address, last }) => ({ address, pool, time: Date.parse(last) })),
  )

/** The machines whose last answer, within the hour, told them to wait. */
function toldToWait(situation: Situation): Boot[] {
  const { recent = [], ofUnknownHosts = [], handshakes = [] } = situation.boots ?? {}
  const ofOtherAgents = ofUnknownHosts.filter(({ agent }) => !isIgnitionAgent(agent))
  const fetches = [...recent, ...servedInRecord(situation)]
  return [...recent.filter(({ outcome }) => outcome === 'waiting'), ...ofOtherAgents, ...handshakes]
    .filter(({ time }) => situation.now - time < WAITING_MS)
    .filter((boot) => !fetches.some((next) => supersedes(next, boot)))
}

/** Those that other replicas refused, unless they have been served since, as after a new boot image. */
function refusedInRecord(situation: Situation): WaitingClient[] {
  const served = [...servedInRecord(situation), ...(situation.boots?.recent ?? []).filter(gotConfig)]
  return recentRefusals(situation).flatMap(({ pool, spec, clients }) => {
    const why = whyRefused(pool, spec, situation)
    if (why === undefined) return []
    const isServedSince = (address: string, time: number): boolean =>
      served.some((next) => next.address === address && next.pool === pool && next.time > time)
    return clients
      .filter(({ address, last }) => !isServedSince(address, Date.parse(last)))
      .map(({ address, agent, last }) => ({ lastSeen: last, address, agent, pool, spec, why }))
  })
}

/** The most recently seen first. */
export function waitingClients(situation: Situation): WaitingClient[] {
  const seenHere = toldToWait(situation).flatMap((boot) => {
    const { time, address, agent, host, pool, spec } = boot
    const why = whyWaiting(boot, situation)
    return why ? [{ lastSeen: isoTime(time), address, agent, host, pool, spec, why }] : []
  })
  const keyOf = ({ address, pool }: WaitingClient): string => `${address} ${pool}`
  const keys = new Set(seenHere.map(keyOf))
  const elsewhere = refusedInRecord(situation).filter((client) => !keys.has(keyOf(client)))
  return [...seenHere, ...elsewhere].sort((a, b) => b.lastSeen.localeCompare(a.lastSeen))
}

function unknownHostFinding({ host = '', address }: Boot, { detail, remedy }: Problem): Finding {
  if (couldBeAHost(host)) {
    return finding('warning', 'unknown-host', `${address} asked for host ${host}, but ${detail}`, undefined, remedy)
  }
  const message = `${address} asked for host "${host}", which is neither a host name nor a MAC address`
  const advice =
    'Correct the URL, and check that its variables are expanded. It should end like ?mac=52:54:00:ab:cd:ef.'
  return finding('warning', 'unknown-host', message, undefined, advice)
}

export const unknownHostFindings = (situation: Situation): Finding[] =>
  toldToWait(situation).flatMap((boot) => {
    const { pool, code, hostQuery } = boot
    const refusal = code === 'unknown-host' && hostQuery && situation.refusalOfHost(pool, hostQuery)
    return refusal && refusal.code === code ? [unknownHostFinding(boot, refusal)] : []
  })

import { LABEL_VALUE } from '../../schemas/kubernetes.js'
import { type Finding, finding } from '../core/finding.js'
import { parseMacAddress, splitMacList } from '../core/mac-address.js'
import { isoTime } from '../core/wording.js'
import { recentRefusals, WAITING_MS } from '../retirement/use.js'
import type { Boot } from '../usage/boots.js'
import { whyRefused } from './clients.js'
import type { Situation } from './facts.js'
import type { WaitingClient } from './report.js'

// The machines that are waiting for a config. One that would be served at its next retry is left out.

/** Where the report cannot tell whether a cause still holds, a machine waits for as long as it keeps retrying. */
const STILL_RETRYING_MS = 120_000

function unknownHosts({ boots, knowsHost, now }: Situation): Boot[] {
  const recent = (boots?.ofUnknownHosts ?? []).filter(({ time }) => now - time < WAITING_MS)
  return recent.filter(({ host = '' }) => !knowsHost(host))
}

const couldBeAHost = (asked: string): boolean => LABEL_VALUE.test(asked) || splitMacList(asked).some(parseMacAddress)

const whyNoHost = ({ host = '' }: Boot): string =>
  couldBeAHost(host) ? `there is no host config for ${host}` : 'its URL has no valid host name or MAC address'

function whyWaiting({ pool, spec, code, time, cause: answered }: Boot, situation: Situation): string | undefined {
  const { pools, now } = situation
  if (now - time > WAITING_MS) return undefined
  switch (code) {
    case undefined:
    case 'unknown-host':
      return undefined
    case 'unknown-pool':
      return pools?.some(({ name }) => name === pool) ? undefined : `there is no pool ${pool}`
    case 'spec-retired':
    case 'untranslatable':
      return spec && whyRefused(pool, spec, situation)
    default: {
      const cause = spec && whyRefused(pool, spec, situation)
      return cause ?? (now - time < STILL_RETRYING_MS ? answered : undefined)
    }
  }
}

const asWaiting = ({ time, address, agent, host, pool, spec }: Boot, why: string): WaitingClient => ({
  lastSeen: isoTime(time),
  address,
  agent,
  host,
  pool,
  spec,
  why,
})

/** The record also has the clients that other replicas refused. */
const refusedInRecord = (situation: Situation): WaitingClient[] =>
  recentRefusals(situation).flatMap(({ pool, spec, clients }) => {
    const why = whyRefused(pool, spec, situation)
    return why ? clients.map(({ address, agent, last }) => ({ lastSeen: last, address, agent, pool, spec, why })) : []
  })

/** The most recently seen first. */
export function waitingClients(situation: Situation): WaitingClient[] {
  const ofHosts = unknownHosts(situation).map((boot) => asWaiting(boot, whyNoHost(boot)))
  const ofBoots = (situation.boots?.recent ?? []).flatMap((boot) => {
    const why = boot.outcome === 'waiting' && whyWaiting(boot, situation)
    return why ? [asWaiting(boot, why)] : []
  })
  const seenHere = [...ofHosts, ...ofBoots]
  const keyOf = ({ address, pool }: WaitingClient): string => `${address} ${pool}`
  const keys = new Set(seenHere.map(keyOf))
  const elsewhere = refusedInRecord(situation).filter((client) => !keys.has(keyOf(client)))
  return [...seenHere, ...elsewhere].sort((a, b) => b.lastSeen.localeCompare(a.lastSeen))
}

function unknownHostFinding({ host = '', address }: Boot): Finding {
  if (couldBeAHost(host)) {
    return finding('warning', 'unknown-host', `${address} asked for host ${host}, which has no host config`)
  }
  const message = `${address} asked for host "${host}", which is neither a host name nor a MAC address`
  const remedy =
    'Correct the URL, and check that its variables are expanded. It should end like ?mac=52:54:00:ab:cd:ef.'
  return finding('warning', 'unknown-host', message, undefined, remedy)
}

export const unknownHostFindings = (situation: Situation): Finding[] => unknownHosts(situation).map(unknownHostFinding)

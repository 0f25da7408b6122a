import { CODES } from '../core/codes/index.js'
import { finding, type Finding } from '../core/finding.js'
import { isoTime } from '../core/wording.js'
import { recentRefusals, WAITING_MS } from '../retirement/use.js'
import type { Boot } from './boots.js'
import { whyRefused } from './findings/clients.js'
import type { WaitingClient } from './report.js'
import type { Situation } from './situation.js'

// The machines that are waiting for a config. One that would be served at its next retry is left out.

/** Where the report cannot tell whether a cause still holds, a machine waits for as long as it keeps retrying. */
const STILL_RETRYING_MS = 120_000

function unknownHosts({ boots, knowsHost, now }: Situation): Boot[] {
  const recent = (boots?.ofUnknownHosts ?? []).filter(({ time }) => now - time < WAITING_MS)
  return recent.filter(({ host = '' }) => !knowsHost(host))
}

function whyWaiting({ pool, spec, code, time }: Boot, situation: Situation): string | undefined {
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
      return cause ?? (now - time < STILL_RETRYING_MS ? CODES[code].title : undefined)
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
  const ofHosts = unknownHosts(situation).map((boot) => asWaiting(boot, `there is no host config for ${boot.host}`))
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

export const unknownHostFindings = (situation: Situation): Finding[] =>
  unknownHosts(situation).map(({ host, address }) =>
    finding('warning', 'unknown-host', `${address} asked for host ${host}, which has no host config`),
  )

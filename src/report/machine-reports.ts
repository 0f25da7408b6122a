// What the report says of each machine.
import { LABEL_VALUE } from '../../schemas/kubernetes.js'
import type { Fetch } from '../../schemas/machine-table.js'
import { type Finding, finding } from '../core/finding.js'
import { groupBy } from '../core/lists.js'
import { isIgnitionAgent } from '../core/user-agent.js'
import { isoTime } from '../core/wording.js'
import { REPORT_FAILURE_MS } from '../retirement/use.js'
import { gotConfig, LONGEST_RETRY_MS, senderOf } from '../usage/machine-table.js'
import type { Situation } from './facts.js'
import type { Joining } from './joins.js'
import type { Machine } from './machines.js'
import type { BootReport, MachineReport, RequestReport, WaitingClient } from './report.js'

const UNKNOWN_CAUSE = 'another server refused it, or this one did before it was restarted'

function requestReport(fetch: Fetch): RequestReport {
  const { time, firstTime, attempts, pool, host, spec, config, outcome, code, cause } = fetch
  return {
    time: isoTime(time),
    firstTime: isoTime(firstTime),
    attempts,
    pool,
    host,
    spec,
    config,
    outcome,
    code,
    cause,
  }
}

/** A machine that boots again and again has not joined either, however recent its last try. */
function joiningOf(newestFirst: ReturnType<Joining>[]): ReturnType<Joining> {
  const [latest = {}, ...earlier] = newestFirst
  return latest.joined === undefined && earlier.some(({ joined }) => joined === false) ? { joined: false } : latest
}

export function machineReport({ last, fetches, state, sharesAddress }: Machine, joining: Joining): MachineReport {
  const { address, agent, pool, spec, remedy } = last
  return {
    address,
    sharesAddress,
    host: last.host ?? fetches.find((fetch) => gotConfig(fetch) && fetch.host !== undefined)?.host,
    macs: [...new Set(fetches.flatMap(({ macs = [] }) => macs))],
    agent,
    pool,
    spec,
    state,
    lastSeen: isoTime(last.time),
    why: gotConfig(last) || state === 'cut' ? last.cause : (last.cause ?? UNKNOWN_CAUSE),
    remedy,
    ...joiningOf(fetches.map(joining)),
    requests: fetches.map(requestReport),
  }
}

export const waitingClients = (machines: MachineReport[]): WaitingClient[] =>
  machines
    .filter(({ state }) => state === 'waiting')
    .map(({ lastSeen, address, agent, host, pool, spec, why = '' }) => ({
      lastSeen,
      address,
      agent,
      host,
      pool,
      spec,
      why,
    }))

/** A boot is a fetch together with the retries that led up to it. */
function bootsOfSender(oldestFirst: Fetch[]): Fetch[] {
  const boots: Fetch[] = []
  for (const fetch of oldestFirst) {
    const before = boots.at(-1)
    const isRetry = before?.outcome === 'waiting' && fetch.firstTime - before.time <= LONGEST_RETRY_MS
    if (!isRetry) boots.push(fetch)
    else boots.splice(-1, 1, { ...fetch, firstTime: before.firstTime, attempts: before.attempts + fetch.attempts })
  }
  return boots
}

export function bootReports({ machineTable }: Situation, joining: Joining): BootReport[] {
  const byIgnition = (machineTable?.fetches ?? []).filter(({ agent }) => isIgnitionAgent(agent))
  const joinings = new Map(byIgnition.map((fetch) => [`${senderOf(fetch)} ${fetch.time}`, joining(fetch)]))
  return [...groupBy(byIgnition, senderOf).values()]
    .flatMap(bootsOfSender)
    .reverse()
    .sort((a, b) => b.time - a.time)
    .map((boot) => {
      const { address, agent, time } = boot
      return { address, agent, ...requestReport(boot), ...joinings.get(`${senderOf(boot)} ${time}`) }
    })
}

function unknownHostFinding({ host = '', macs = [], address, cause, remedy }: Fetch): Finding {
  if (LABEL_VALUE.test(host) || macs.length > 0) {
    return finding('warning', 'unknown-host', `${address} asked for host ${host}, but ${cause}`, undefined, remedy)
  }
  const message = `${address} asked for host "${host}", which is neither a host name nor a MAC address`
  const advice =
    'Correct the URL, and check that its variables are expanded. It should end like ?mac=52:54:00:ab:cd:ef.'
  return finding('warning', 'unknown-host', message, undefined, advice)
}

/** An installer may fetch the config in Ignition's place. It does not retry, so it is named until its host is added. */
export function unknownHostFindings(machines: Machine[], { now, hasHost }: Situation): Finding[] {
  const stillMatters = ({ state, last }: Machine): boolean =>
    state === 'waiting' || (state === 'refused' && now - last.time < REPORT_FAILURE_MS && !hasHost(last.host ?? ''))
  return machines
    .filter((machine) => machine.last.code === 'unknown-host' && stillMatters(machine))
    .map(({ last }) => unknownHostFinding(last))
}

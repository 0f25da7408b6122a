// Follows one machine from its pointer config to its Node, and finds the first step that failed.
import { isIP } from 'node:net'
import { MACHINE_API_NAMESPACE } from '../../schemas/kubernetes.js'
import type { Fetch } from '../../schemas/machine-table.js'
import { type BootSource, readUserData } from '../cluster/boot-sources.js'
import {
  type HostFacts,
  HOSTS,
  type MachineFacts,
  MACHINES,
  SIGNING_REQUESTS,
  type SigningRequest,
} from '../cluster/machines.js'
import { NOT_READY, type NodeFacts } from '../cluster/nodes.js'
import { normalAddress } from '../core/addresses.js'
import { parseMacAddress } from '../core/mac-address.js'
import { minuteOf, shellWord, some } from '../core/wording.js'
import { type Listed, type Objects, whyIncomplete } from '../kubernetes/objects.js'
import { RENEW_POINTER } from '../pointer/trust.js'
import { gotConfig } from '../usage/machine-table.js'
import { readStockFetches, type StockFetches } from '../usage/read.js'
import { RECENT_BOOT_MS } from '../usage/recorder.js'
import { judgeBootSources } from './boot-sources.js'
import { whyRefused } from './clients.js'
import type { Situation } from './facts.js'
import { isBooting, isHandshake, machinesIn } from './machines.js'

export interface JoinStep {
  step: 'machine' | 'pointer' | 'handshake' | 'fetch' | 'csr' | 'node'
  state: 'ok' | 'failed' | 'unknown'
  detail: string
  remedy?: string
}

export interface Explanation {
  machine: string
  joined: boolean
  /** The Node that it became. */
  node?: string
  /** Left out if the machine has joined, or if no step is known to have failed. */
  failedStep?: JoinStep['step']
  steps: JoinStep[]
}

/** All that is known to belong to one machine. */
interface Subject {
  /** Its names and addresses, normalized. */
  names: Set<string>
  machine?: MachineFacts
  host?: HostFacts
  node?: NodeFacts
}

type Verdict = Omit<JoinStep, 'step'>

const passed = (detail: string): Verdict => ({ state: 'ok', detail })
const failure = (detail: string, remedy?: string): Verdict => ({ state: 'failed', detail, remedy })
const unknown = (detail: string, remedy?: string): Verdict => ({ state: 'unknown', detail, remedy })

const describeCommand = (resource: string, name: string): string =>
  `Read its events and status: oc describe -n ${MACHINE_API_NAMESPACE} ${resource} ${shellWord(name)}`

/** A Node may have a host's name with or without its domain. Two names with domains must agree in full. */
function isCalled(names: Set<string>, name: string | undefined): boolean {
  const lower = normalAddress(name ?? '')
  const isLongFormOf = (long: string, short: string): boolean =>
    !isIP(long) && !short.includes('.') && long.startsWith(`${short}.`)
  return lower !== '' && [...names].some((own) => own === lower || isLongFormOf(own, lower) || isLongFormOf(lower, own))
}

const newestFirst = <Item extends { created?: string }>(items: Item[]): Item[] =>
  items.toSorted((a, b) => (b.created ?? '').localeCompare(a.created ?? ''))

/** Such an object is that of an earlier machine with the same name or address. */
const predates = ({ created }: { created?: string }, machine: MachineFacts | undefined): boolean =>
  Date.parse(created ?? '') < Date.parse(machine?.created ?? '')

function findSubject(asked: string, machines: MachineFacts[], hosts: HostFacts[], nodes: NodeFacts[]): Subject {
  const names = new Set([normalAddress(asked), (isIP(asked) ? undefined : parseMacAddress(asked)) ?? []].flat())
  /** An address may have passed from one machine to another, so a name counts first, and then a reference. */
  function find<Item extends { name: string; addresses: string[] }>(
    items: Item[],
    link: (item: Item) => string | undefined,
  ): Item | undefined {
    const item =
      items.find(({ name }) => isCalled(names, name)) ??
      items.find((other) => isCalled(names, link(other))) ??
      items.find(({ addresses }) => addresses.some((address) => isCalled(names, address)))
    for (const name of item ? [item.name, link(item), ...item.addresses] : []) if (name) names.add(normalAddress(name))
    return item
  }
  const askedHost = find(hosts, ({ machine }) => machine)
  // What another object has taken is not this machine's, whatever address they share.
  const ofOtherHosts = new Set(hosts.filter((other) => askedHost && other !== askedHost).map((other) => other.machine))
  const freeMachines = machines.filter(({ name }) => !ofOtherHosts.has(name))
  const machine = find(newestFirst(freeMachines), ({ node }) => node)
  const freeHosts = hosts.filter((other) => !other.machine || other.machine === machine?.name)
  const host = askedHost ?? find(freeHosts, (other) => other.machine)
  const takenNodes = new Set((machine ?? host) ? machines.map(({ node }) => node) : [])
  const candidates = nodes.filter((node) =>
    machine?.node ? node.name === machine.node : !takenNodes.has(node.name) && !predates(node, machine),
  )
  return { names, machine, host, node: find(candidates, () => undefined) }
}

function machineStep({ machine, host }: Subject): Verdict {
  if (host?.errorType)
    return failure(`BareMetalHost ${host.name} has a ${host.errorType}`, describeCommand('baremetalhost', host.name))
  if (!machine) return unknown('no Machine has this name or address')
  const { name, phase = 'not started' } = machine
  if (['Provisioned', 'Running'].includes(phase)) return passed(`Machine ${name} is ${phase}`)
  return failure(
    `Machine ${name} is ${phase}, and not provisioned`,
    describeCommand('machines.machine.openshift.io', name),
  )
}

function pointerStep(source: BootSource | undefined, situation: Situation): Verdict {
  const [judged] = source ? judgeBootSources(situation, [source]) : []
  if (!judged) return unknown('no object names its pointer config', 'If you have that config, try it with `probe`.')
  const state = ({ ready: 'ok', failing: 'failed', unknown: 'unknown' } as const)[judged.verdict]
  return {
    state,
    detail: judged.secret ? `${judged.reason} (Secret ${judged.secret})` : judged.reason,
    remedy: judged.remedy,
  }
}

/** What the servers saw of one machine since it was made. */
interface Sightings {
  fetch?: Fetch
  /** Its refusal of the serving certificate, unless it has fetched since. */
  handshake?: Fetch
  /** Why it may have connected without being seen. */
  doubt?: string
}

function whyUnseen(
  { names, machine }: Subject,
  stock: StockFetches,
  strangers: Fetch[],
  now: number,
): string | undefined {
  if (![...names].some((name) => isIP(name))) return 'its address is not known'
  if (stock.problem) return stock.problem
  const seenFrom = Math.max(Date.parse(stock.since ?? ''), now - RECENT_BOOT_MS)
  if (!(Date.parse(machine?.created ?? '') >= seenFrom)) return `the logs are read only from ${minuteOf(seenFrom)}`
  const [stranger] = strangers
  return stranger && `${stranger.address} connected, which may be a load balancer in front of it`
}

/** `addresses` are those of every Machine and Node. */
function sightingsOf(subject: Subject, stock: StockFetches, addresses: Set<string>, situation: Situation): Sightings {
  const { machineTable, now } = situation
  const isRecent = ({ time }: Fetch): boolean => !(time < Date.parse(subject.machine?.created ?? ''))
  const isOwn = ({ address, host, node, macs = [] }: Fetch): boolean =>
    [address, host, node, ...macs].some((name) => isCalled(subject.names, name))
  const own = machinesIn(situation, [...(machineTable?.fetches ?? []), ...stock.fetches])
    .map(({ fetches }) => fetches.filter(isRecent))
    .filter((fetches) => fetches.some(isOwn))
  // An admin's curl from the machine says nothing of its boot.
  const fetches = own.find((ofOne) => ofOne.every(isBooting)) ?? own[0] ?? []
  const strangers = stock.fetches.filter((seen) => isRecent(seen) && isBooting(seen) && !addresses.has(seen.address))
  return {
    fetch: fetches.find((seen) => !isHandshake(seen)),
    handshake: fetches.slice(0, 1).find(isHandshake),
    doubt: machineTable?.problem ?? whyUnseen(subject, stock, strangers, now),
  }
}

const TRY_FROM_ITS_NETWORK = "Read the machine's console. From its network, try its pointer config with `probe`."

function handshakeStep({ fetch, handshake }: Sightings): Verdict {
  if (handshake) {
    const detail = `${handshake.address} refused the serving certificate in a TLS handshake on ${minuteOf(handshake.time)}`
    return failure(
      detail,
      `Check its clock. ${RENEW_POINTER}. Then delete the Machine, which wipes it, so that a new one boots.`,
    )
  }
  return fetch ? passed(`${fetch.address} reached the server`) : unknown('no connection from it is on record')
}

function fetchStep({ fetch, handshake, doubt }: Sightings, situation: Situation): Verdict {
  if (!fetch && handshake) return unknown('it has not got this far')
  if (!fetch && doubt) return unknown(`no request from it is on record, but ${doubt}`, TRY_FROM_ITS_NETWORK)
  if (!fetch) return failure('it has never asked the server for its config', TRY_FROM_ITS_NETWORK)
  const { address, pool, spec, time, outcome, cause, remedy } = fetch
  const asked = `${address} asked for pool ${pool}${spec ? ` in spec ${spec}` : ''} on ${minuteOf(time)}`
  if (situation.unread.length === 0 && situation.pools?.length && situation.pools.every(({ name }) => name !== pool)) {
    return failure(
      `${asked}, and there is no such pool`,
      'Create the pool, or correct the pointer config. The pools are listed by: oc get mcp',
    )
  }
  if (gotConfig(fetch)) return passed(asked)
  const why = cause ?? (spec && whyRefused(pool, spec, situation)) ?? outcome
  return failure(
    `${asked}, and got no config: ${why}`,
    remedy ?? `Fix that cause, and the machine continues by itself. See: oc describe mcp ${shellWord(pool)}`,
  )
}

function csrStep({ names, machine, node }: Subject, requests: Listed<SigningRequest>, hasConfig: boolean): Verdict {
  const recent = newestFirst(requests.items).filter((request) => !predates(request, machine))
  const purpose = node ? 'serving' : 'client'
  const own = recent.find((request) => request.purpose === purpose && isCalled(names, request.node))
  const name = shellWord(own?.name ?? '')
  const ofNode = `the ${purpose} certificate signing request ${own?.name} of ${own?.node}`
  if (own?.state === 'Pending')
    return failure(
      `${ofNode} is not approved`,
      `If this machine is yours, approve it: oc adm certificate approve ${name}`,
    )
  if (own?.state === 'Approved') return passed(`${ofNode} is approved`)
  if (own)
    return failure(
      `${ofNode} is ${own.state}`,
      `Read why, and delete it so that the kubelet asks again: oc describe csr ${name}; oc delete csr ${name}`,
    )
  if (node ?? machine?.node) return passed('its kubelet has a certificate')
  const why = whyIncomplete(requests)
  if (why) return unknown(`the certificate signing requests are not known: ${why}`, 'List them with: oc get csr')
  const pending = recent.filter((request) => request.purpose === 'client' && request.state === 'Pending')
  if (pending.length > 0 && [...names].every((known) => isIP(known))) {
    const listed = some(pending.map((request) => `${request.name} (${request.node})`))
    return unknown(
      `its host name is not known, and these requests are pending: ${listed}`,
      'Approve the one that is its own: oc adm certificate approve NAME',
    )
  }
  const remedy = 'On the machine, run: journalctl -u machine-config-daemon-firstboot -u kubelet'
  return hasConfig
    ? failure('its kubelet has not asked for a certificate', remedy)
    : unknown('its kubelet has not asked for a certificate')
}

function nodeStep({ machine, node }: Subject, { fleet }: Situation, isApproved: boolean): Verdict {
  if (node) return passed(`Node ${node.name} exists, and is ${node.trouble === NOT_READY ? NOT_READY : 'ready'}`)
  if ('unknown' in fleet) return unknown(`the Nodes are not known: ${fleet.unknown}`)
  if (machine?.node) {
    const remedy =
      'If it was deleted, restart the kubelet on the machine. As a last resort delete the Machine, which deprovisions and wipes it.'
    return failure(`it had joined as Node ${machine.node}, which is not among the Nodes`, remedy)
  }
  return isApproved
    ? failure('it has no Node', 'On the machine, run: journalctl -u kubelet')
    : unknown('it has no Node')
}

/** A step must have passed if the machine has got to a later one, whatever has changed since. */
function withEarlierStepsPassed(steps: JoinStep[], reached: JoinStep['step'] | undefined): JoinStep[] {
  const passedCount = steps.findIndex(({ step }) => step === reached)
  return steps.map((step, index) =>
    index < passedCount && step.state !== 'ok' && step.step !== 'machine'
      ? { step: step.step, ...passed('it has got past this step') }
      : step,
  )
}

/** Undefined if nothing has this name. An address may be that of a machine that left no trace. */
export async function explainMachine(
  asked: string,
  objects: Objects,
  situation: Situation,
): Promise<Explanation | undefined> {
  const [machines, hosts, requests] = await Promise.all([
    objects.list(MACHINES),
    objects.list(HOSTS),
    objects.list(SIGNING_REQUESTS),
  ])
  const nodes = 'nodes' in situation.fleet ? situation.fleet.nodes : []
  const subject = findSubject(asked, machines.items, hosts.items, nodes)
  const { names, machine, host, node } = subject
  const addresses = new Set([...machines.items, ...nodes].flatMap((known) => known.addresses).map(normalAddress))
  const seen = sightingsOf(subject, await readStockFetches(objects, situation.now), addresses, situation)
  const hasRequest = requests.items.some(
    (request) => request.purpose && isCalled(names, request.node) && !predates(request, machine),
  )
  if (!(machine ?? host ?? node ?? seen.fetch) && !hasRequest && !isIP(asked)) return undefined

  const named = [host?.source, machine?.source].find((source) => source?.secret ?? source?.unknown)
  const source = named?.secret && !named.unknown ? { ...named, ...(await readUserData(objects, named.secret)) } : named
  const fetch = fetchStep(seen, situation)
  const csr = csrStep(subject, requests, fetch.state === 'ok')
  const all: JoinStep[] = [
    { step: 'machine', ...machineStep(subject) },
    { step: 'pointer', ...pointerStep(source, situation) },
    { step: 'handshake', ...handshakeStep(seen) },
    { step: 'fetch', ...fetch },
    { step: 'csr', ...csr },
    { step: 'node', ...nodeStep(subject, situation, csr.state === 'ok') },
  ]
  const hasFetched = fetch.state === 'ok' && !seen.handshake ? 'fetch' : undefined
  const steps = withEarlierStepsPassed(all, node || machine?.node || hasRequest ? 'csr' : hasFetched)
  const joined = steps.at(-1)?.state === 'ok'
  const failedStep = joined ? undefined : steps.find(({ state }) => state === 'failed')?.step
  return { machine: machine?.name ?? host?.name ?? node?.name ?? asked, joined, node: node?.name, failedStep, steps }
}

// Follows one machine from its pointer config to its Node, and finds the first step that failed.
import { isIP } from 'node:net'
import { MACHINE_API_NAMESPACE } from '../../schemas/kubernetes.js'
import type { UsageEntry } from '../../schemas/usage.js'
import { type BootSource, readUserData } from '../cluster/boot-sources.js'
import {
  type HostFacts,
  HOSTS,
  type MachineFacts,
  MACHINES,
  SIGNING_REQUESTS,
  type SigningRequest,
} from '../cluster/machines.js'
import type { NodeFacts } from '../cluster/nodes.js'
import { minuteOf, shellWord, some } from '../core/wording.js'
import { type Listed, type Objects, whyIncomplete } from '../kubernetes/objects.js'
import { hasServedSpec } from '../retirement/use.js'
import { type Boot, gotConfig } from '../usage/boots.js'
import { judgeBootSources } from './boot-sources.js'
import { whyRefused } from './clients.js'
import type { Situation } from './facts.js'

export interface JoinStep {
  step: 'machine' | 'pointer' | 'handshake' | 'fetch' | 'csr' | 'node'
  state: 'ok' | 'failed' | 'unknown'
  detail: string
  remedy?: string
}

export interface Explanation {
  machine: string
  joined: boolean
  /** Left out if the machine has joined, or if no step is known to have failed. */
  failedStep?: JoinStep['step']
  steps: JoinStep[]
}

/** All that is known to belong to one machine. */
interface Subject {
  /** Its names and addresses, in lower case. */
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
  const lower = name?.toLowerCase() ?? ''
  const isLongFormOf = (long: string, short: string): boolean =>
    !isIP(long) && !short.includes('.') && long.startsWith(`${short}.`)
  return lower !== '' && [...names].some((own) => own === lower || isLongFormOf(own, lower) || isLongFormOf(lower, own))
}

function findSubject(asked: string, machines: MachineFacts[], hosts: HostFacts[], nodes: NodeFacts[]): Subject {
  const names = new Set([asked.toLowerCase()])
  /** An address may have passed from one machine to another, so a name counts first. */
  function find<Item extends { name: string; addresses: string[] }>(
    items: Item[],
    link: (item: Item) => string | undefined,
  ): Item | undefined {
    const item =
      items.find(({ name }) => isCalled(names, name)) ??
      items.find((other) => [link(other), ...other.addresses].some((name) => isCalled(names, name)))
    for (const name of item ? [item.name, link(item), ...item.addresses] : []) if (name) names.add(name.toLowerCase())
    return item
  }
  const askedHost = find(hosts, ({ machine }) => machine)
  const machine = find(machines, ({ node }) => node)
  const host = askedHost ?? find(hosts, (other) => other.machine)
  // A Node that only shares an address is an earlier machine's, if it is older than this one.
  const candidates = nodes.filter(
    ({ name, created }) => name === machine?.node || !(created && created < (machine?.created ?? '')),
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
  return { state, detail: `Secret ${judged.secret ?? '(none)'}: ${judged.reason}`, remedy: judged.remedy }
}

/** What a server saw of the machine last. */
type Sighting = Pick<Boot, 'time' | 'address' | 'pool' | 'outcome' | 'spec' | 'cause' | 'host'>

function sightingsIn({ usage }: Situation): Sighting[] {
  const ofRecord = (entries: UsageEntry[], outcome: Sighting['outcome']): Sighting[] =>
    entries
      .filter(hasServedSpec)
      .flatMap(({ pool, spec, clients }) =>
        clients.map(({ address, last }) => ({ time: Date.parse(last), address, pool, spec, outcome })),
      )
  return [...ofRecord(usage.entries, 'served'), ...ofRecord(usage.refused ?? [], 'waiting')]
}

function handshakeStep(seen: Sighting | undefined): Verdict {
  if (!seen) return unknown('no server is known to have seen a connection from it')
  return passed(`${seen.address} reached the server`)
}

function fetchStep(seen: Sighting | undefined, { names, machine }: Subject, situation: Situation): Verdict {
  if (!seen) {
    const { problem, watchedSince } = situation.usage
    const addresses = [...names].filter((name) => isIP(name))
    const why =
      problem ?? (addresses.length === 0 ? 'its address is not known' : 'behind a load balancer it has another address')
    const since = machine?.created ?? watchedSince
    const detail = `no request from it is on record${since ? ` since ${minuteOf(Date.parse(since))}` : ''}, but ${why}`
    return unknown(detail, "Read the machine's console. From its network, try its pointer config with `probe`.")
  }
  const { address, pool, spec, time, outcome, cause } = seen
  const asked = `${address} asked for pool ${pool}${spec ? ` in spec ${spec}` : ''} on ${minuteOf(time)}`
  if (gotConfig(seen)) return passed(asked)
  const why = cause ?? (spec && whyRefused(pool, spec, situation)) ?? outcome
  return failure(
    `${asked}, and got no config: ${why}`,
    'Fix that cause. `check` shows it with its remedy, and the machine retries by itself.',
  )
}

function csrStep({ names, node }: Subject, requests: Listed<SigningRequest>, hasConfig: boolean): Verdict {
  const newestFirst = requests.items.toSorted((a, b) => (b.created ?? '').localeCompare(a.created ?? ''))
  const purpose = node ? 'serving' : 'client'
  const own = newestFirst.find((request) => request.purpose === purpose && isCalled(names, request.node))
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
  if (node) return passed('its kubelet has a certificate')
  const why = whyIncomplete(requests)
  if (why) return unknown(`the certificate signing requests are not known: ${why}`, 'List them with: oc get csr')
  const pending = newestFirst.filter((request) => request.purpose === 'client' && request.state === 'Pending')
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

function nodeStep({ node }: Subject, { fleet }: Situation, isApproved: boolean): Verdict {
  if (node?.trouble === 'not ready')
    return failure(`Node ${node.name} is not ready`, `Read its conditions: oc describe node ${shellWord(node.name)}`)
  if (node) return passed(`Node ${node.name} is ready`)
  if ('unknown' in fleet) return unknown(`the Nodes are not known: ${fleet.unknown}`)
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
  const subject = findSubject(
    asked,
    machines.items,
    hosts.items,
    'nodes' in situation.fleet ? situation.fleet.nodes : [],
  )
  const { names, machine, host, node } = subject
  const [seen] = sightingsIn(situation)
    .filter((sighting) => isCalled(names, sighting.address) || isCalled(names, sighting.host))
    .filter(({ time }) => !(time < Date.parse(machine?.created ?? '')))
    .sort((a, b) => b.time - a.time)
  const hasRequest = requests.items.some((request) => request.purpose && isCalled(names, request.node))
  if (!(machine ?? host ?? node ?? seen) && !hasRequest && !isIP(asked)) return undefined

  const named = [host?.source, machine?.source].find((source) => source?.secret ?? source?.unknown)
  const source = named?.secret && !named.unknown ? { ...named, ...(await readUserData(objects, named.secret)) } : named
  const fetch = fetchStep(seen, subject, situation)
  const csr = csrStep(subject, requests, fetch.state === 'ok')
  const all: JoinStep[] = [
    { step: 'machine', ...machineStep(subject) },
    { step: 'pointer', ...pointerStep(source, situation) },
    { step: 'handshake', ...handshakeStep(seen) },
    { step: 'fetch', ...fetch },
    { step: 'csr', ...csr },
    { step: 'node', ...nodeStep(subject, situation, csr.state === 'ok') },
  ]
  const hasFetched = seen && gotConfig(seen) ? 'fetch' : undefined
  const steps = withEarlierStepsPassed(all, node || hasRequest ? 'csr' : hasFetched)
  const joined = steps.at(-1)?.state === 'ok'
  const failedStep = joined ? undefined : steps.find(({ state }) => state === 'failed')?.step
  return { machine: machine?.name ?? host?.name ?? node?.name ?? asked, joined, failedStep, steps }
}

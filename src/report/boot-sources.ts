// Whether a machine that is made from each boot source would get its config.
import semver from 'semver'
import { MACHINE_API_NAMESPACE } from '../../schemas/kubernetes.js'
import { SPECS } from '../../schemas/spec.js'
import {
  type BootSource,
  type BootSources,
  spec2Sources,
  titleOf,
  titlesOf,
  unknownSources,
  whyBootSourcesAreUnknown,
} from '../cluster/boot-sources.js'
import { CODES, UPDATE_BOOT_IMAGE } from '../core/codes.js'
import { describe, finding, type Finding, type Place } from '../core/finding.js'
import { groupBy } from '../core/lists.js'
import { isSpec2, specNamed } from '../core/versions.js'
import { isoTime, minuteOf, shellWord, some } from '../core/wording.js'
import { DAEMON_SPEC } from '../machineconfig/operator.js'
import { hasVersion, newestSpecOf, readsSpec, versionOf } from '../pointer/boot-image.js'
import type { Pointer } from '../pointer/read.js'
import {
  type Expiry,
  expiryOfServing,
  type JoinProblem,
  type ServerIdentity,
  type Trust,
  trustOf,
} from '../pointer/trust.js'
import { comesAt, isSpec2Off, retirementOf, type Step } from '../retirement/capabilities.js'
import type { Situation } from './facts.js'
import type { BootSourceReport, MachineSetReport } from './report.js'

const EXPIRY_WARNING_MS = 90 * 86_400_000
const USUAL_PORTS = { https: '22623', http: '22624' }
/** What a change to the boot image or the user data of a source does to running machines. A MachineSet leaves them alone. */
export const EFFECTS_OF_A_CHANGE: Record<string, string> = {
  ControlPlaneMachineSet:
    'While the ControlPlaneMachineSet is Active, that replaces every control plane machine, unless its strategy is OnDelete.',
  BareMetalHost:
    'Change a BareMetalHost only before it is provisioned, since a new image deprovisions and wipes a running one.',
}

export const withEffect = ({ kind }: Pick<BootSource, 'kind'>, remedy: string): string =>
  [remedy, EFFECTS_OF_A_CHANGE[kind]].filter(Boolean).join(' ')

const updateTogether = (source: BootSource): string => withEffect(source, `${UPDATE_BOOT_IMAGE}.`)

export const placeOf = (source: Pick<BootSource, 'kind' | 'name'>): Place => ({ object: titleOf(source), path: [] })
const failing = (reason: string, remedy: string): JoinProblem => ({ verdict: 'failing', reason, remedy })
const unknown = (reason: string, remedy: string): JoinProblem => ({ verdict: 'unknown', reason, remedy })

export const showCommand = ({ kind, name }: BootSource): string =>
  `oc get -n ${MACHINE_API_NAMESPACE} ${kind === 'MachineSet' ? 'machinesets.machine.openshift.io' : kind.toLowerCase()} ${shellWord(name)} -o yaml`

/** A must-gather has a stand-in for each pointer config, and a dump may lack the Secret. */
const isNotDumped = ({ cause }: BootSource): boolean => cause === 'redacted' || cause === 'not-dumped'

function remedyForUnread(source: BootSource, all: BootSource[]): string {
  if (source.cause === 'forbidden') {
    return `Add ${source.secret} to the resourceNames of this server's Role in ${MACHINE_API_NAMESPACE}.`
  }
  if (!isNotDumped(source)) return `Check it and its user-data Secret: ${showCommand(source)}`
  const secrets = [...new Set(all.filter(isNotDumped).flatMap(({ secret }) => secret ?? []))].sort().map(shellWord)
  const command = `oc get secret -n ${MACHINE_API_NAMESPACE} ${secrets.join(' ')} -o yaml > pointers.yaml`
  return `Fetch the pointer configs, and add --from pointers.yaml: ${command}`
}

function imageProblem(source: BootSource, { spec }: Pointer): JoinProblem | undefined {
  const { image } = source
  if (!image || !hasVersion(image)) return undefined
  const reads = readsSpec(image, spec)
  if (reads) return undefined
  const its = `its boot image, of ${versionOf(image)},`
  if (reads === undefined)
    return unknown(
      `it is not known whether ${its} reads spec ${spec}`,
      `Write the pointer config in spec ${newestSpecOf(image)}.`,
    )
  return failing(`${its} cannot read a pointer config in spec ${spec}`, updateTogether(source))
}

function poolProblem(
  name: string,
  source: BootSource,
  pointer: Pointer,
  situation: Situation,
): JoinProblem | undefined {
  const { pools, unread, origin, capabilities, usage, observing } = situation
  const pool = pools?.find((known) => known.name === name)
  if (!pool) {
    const [unreadable] = unread
    if (unreadable)
      return unknown(
        `its pool, ${name}, may be in an input that cannot be read: ${describe(unreadable)}`,
        unreadable.remedy,
      )
    const mayExist =
      !pools?.length || origin === 'repository' || (origin === 'dump' && pools.every(({ isAssumed }) => isAssumed))
    return mayExist
      ? unknown(`its pool, ${name}, is not among the inputs`, 'Add the pools, from: oc get mcp -o yaml')
      : failing(
          `its pointer config fetches pool ${name}, which does not exist`,
          'Create the pool, or correct the URL. The pools are listed by: oc get mcp',
        )
  }
  const { image } = source
  const isStockServer = observing || usage.stockServerRuns
  const knownAsked = isSpec2(pointer.spec) ? '2.2.0' : image && hasVersion(image) && newestSpecOf(image)
  // An image reads at least the spec of its pointer config.
  const asked = knownAsked || (specNamed(pointer.spec) ?? DAEMON_SPEC)
  const refusal = pool.refusal(asked)
  if (refusal && refusal.code !== 'untranslatable') {
    // The stock server may be more lenient, and a dump may only lack a part of the pool.
    const mayBeServed = isStockServer || (origin !== 'cluster' && refusal.code === 'missing-input')
    return (mayBeServed ? unknown : failing)(`pool ${name} is broken: ${refusal.detail}`, refusal.remedy)
  }
  // Which specs the stock server can express a pool in is not ours to judge.
  if (isStockServer) return undefined
  if (isSpec2(pointer.spec) && isSpec2Off(capabilities))
    return failing('the policy has retired spec 2, which it needs', updateTogether(source))
  if (!refusal) return undefined
  const reason = `pool ${name} cannot be served in spec ${asked}: ${refusal.detail}`
  if (knownAsked) return failing(reason, updateTogether(source))
  return unknown(reason, 'Check that its boot image reads a later spec, as with `probe --spec`.')
}

/** Hundreds of hosts may share one pointer config, and a signature is slow to verify. */
type TrustOfPointer = (pointer: Pointer) => Trust[]

function trustByPointer(server: ServerIdentity, now: number): TrustOfPointer {
  const known = new Map<Pointer, Trust[]>()
  return (pointer) => {
    const secure = pointer.targets.filter(({ isSecure, pool }) => isSecure && pool !== undefined)
    const trusts = known.get(pointer) ?? secure.map(({ host }) => trustOf(pointer, host, server, now))
    known.set(pointer, trusts)
    return trusts
  }
}

function problemsOfPointer(source: BootSource, pointer: Pointer, situation: Situation): (JoinProblem | undefined)[] {
  const ofImage = imageProblem(source, pointer)
  if (pointer.invalid) {
    const isNewer = semver.gt(pointer.spec, SPECS.at(-1) ?? '')
    const remedy = 'Write the pointer config again, as with `stub`.'
    return [ofImage, (isNewer ? unknown : failing)(`its pointer config is not valid: ${pointer.invalid}`, remedy)]
  }
  const tryIt = 'Try the pointer config with `probe`.'
  if (pointer.targets.length === 0)
    return [ofImage, unknown('its user data fetches no config from a server', 'Check that it is a whole config.')]
  const ofTargets = pointer.targets.map(({ host, pool }) =>
    pool === undefined
      ? unknown(`it fetches a config from ${host}, at a path that is no pool's`, tryIt)
      : poolProblem(pool, source, pointer, situation),
  )
  const ofPorts = pointer.targets
    .filter(({ isSecure, port }) => port === (isSecure ? USUAL_PORTS.http : USUAL_PORTS.https))
    .map(({ isSecure, port }) =>
      unknown(`it uses ${isSecure ? 'https' : 'http'} on port ${port}, where a server does not by default`, tryIt),
    )
  return [ofImage, ...ofTargets, ...ofPorts]
}

function whyReady(pointer: Pointer | undefined, { chain }: ServerIdentity): string {
  const pools = some(pointer?.targets.flatMap(({ pool }) => pool ?? []) ?? [])
  if (!pointer?.targets.some(({ isSecure }) => isSecure)) return `it fetches pool ${pools} without TLS`
  if (chain.length > 0) return `it fetches pool ${pools}, and accepts the serving certificate`
  return `it fetches pool ${pools}, and has the cluster's CA; the operator keeps the serving certificate's names and dates right`
}

export interface JudgedSource extends BootSourceReport {
  expiry?: Expiry
}

function judge(source: BootSource, known: BootSources, trustIn: TrustOfPointer, situation: Situation): JudgedSource {
  const { kind, name, secret, pointer, image } = source
  const trusts = pointer && !pointer.invalid ? trustIn(pointer) : []
  const problems = [
    ...(pointer ? problemsOfPointer(source, pointer, situation) : []),
    ...trusts.map(({ joinProblem }) => joinProblem),
  ].filter((joinProblem) => joinProblem !== undefined)
  if (source.unknown) {
    problems.unshift(
      (source.cause === 'missing' ? failing : unknown)(source.unknown, remedyForUnread(source, known.sources)),
    )
  }
  const ready = { verdict: 'ready', reason: whyReady(pointer, known.server) } as const
  // A must-gather has the serving certificate, although it has no pointer config.
  const expiries = pointer
    ? trusts.flatMap((trust) => trust.expiry ?? [])
    : known.server.chain.slice(0, 1).map(expiryOfServing)
  const [expiry] = expiries.toSorted((a, b) => a.time - b.time)
  return {
    kind,
    name,
    ...(problems.find(({ verdict }) => verdict === 'failing') ?? problems[0] ?? ready),
    secret,
    spec: pointer?.spec,
    pool: pointer?.targets[0]?.pool,
    image: image?.name,
    expiresAt: expiry && isoTime(expiry.time),
    expiry,
  }
}

/** Those whose machines do not run Ignition are left out. */
export function judgeBootSources(situation: Situation, sources = situation.bootSources?.sources ?? []): JudgedSource[] {
  const known = situation.bootSources
  if (!known) return []
  // Beside the stock server, it is not known which of the two a pointer config reaches.
  const chain = situation.usage.stockServerRuns === false ? situation.ownCertificate : undefined
  const server = chain ? { ...known.server, chain } : known.server
  const trustIn = trustByPointer(server, situation.now)
  return sources
    .filter(({ pointer, unknown: why }) => pointer ?? why)
    .map((source) => judge(source, { server, sources }, trustIn, situation))
}

/** One finding for all sources that have the same thing to be said about them. */
function grouped<Source extends Pick<BootSource, 'kind' | 'name'>>(
  sources: Source[],
  findingOf: (source: Source) => Finding,
): Finding[] {
  const pairs = sources.map((source) => ({ source, found: findingOf(source) }))
  return [...groupBy(pairs, ({ found }) => JSON.stringify(found)).values()].flatMap((group) =>
    group.slice(0, 1).map(({ found }) => ({ ...found, object: titlesOf(group.map(({ source }) => source)) })),
  )
}

export const failingSourceFindings = (judged: JudgedSource[]): Finding[] =>
  grouped(
    judged.filter(({ verdict }) => verdict === 'failing'),
    ({ reason, remedy, pool }) => ({
      ...finding('error', 'boot-source-failing', `a new machine would not join: ${reason}`, undefined, remedy),
      pool,
    }),
  )

function expiryFindings(judged: JudgedSource[], now: number): Finding[] {
  const expiring = judged.flatMap(({ expiry, ...source }) =>
    expiry && source.verdict !== 'failing' && expiry.time - now < EXPIRY_WARNING_MS ? [{ ...source, expiry }] : [],
  )
  return grouped(expiring, ({ expiry: { what, time, remedy } }) =>
    finding(
      'warning',
      'boot-source-expiring',
      time <= now
        ? `${what} expired on ${minuteOf(time)}, so no new machine that reaches it can join`
        : `${what} expires on ${minuteOf(time)}, and new machines will then not join`,
      undefined,
      remedy,
    ),
  )
}

export function unknownSourceFindings({ bootSources, origin }: Situation): Finding[] {
  const { sources = [], unknown: why } = bootSources ?? {}
  const ofList = why ? [finding('note', 'machineset-unknown', whyBootSourcesAreUnknown(bootSources) ?? why)] : []
  const ofSources = grouped(unknownSources(bootSources), (source) => {
    const inSecret = source.secret && source.cause !== 'redacted' ? ` in Secret ${source.secret}` : ''
    // Secrets belong in no repository and no must-gather, so their lack must not fail --strict.
    const severity = origin === 'repository' || source.cause === 'redacted' ? 'note' : 'warning'
    const message = `the spec of its pointer config${inSecret} is unknown: ${source.unknown}`
    return finding(severity, 'machineset-unknown', message, undefined, remedyForUnread(source, sources))
  })
  return [...ofList, ...ofSources]
}

const bootsFrom = ({ pointer, secret }: BootSource): string =>
  `boots from a pointer config in spec ${pointer?.spec} (Secret ${secret})`

const leaveSpec2 = (source: BootSource): string => withEffect(source, CODES['spec2-machineset'].remedy)

/** A source depends on the spec of its pointer config even at zero replicas. */
const spec2Findings = ({ bootSources }: Situation): Finding[] =>
  spec2Sources(bootSources).map((source) =>
    finding('note', 'spec2-machineset', bootsFrom(source), placeOf(source), leaveSpec2(source)),
  )

export const bootSourceFindings = (judged: JudgedSource[], situation: Situation): Finding[] => [
  ...expiryFindings(judged, situation.now),
  ...spec2Findings(situation),
  ...unknownSourceFindings(situation),
]

export function sourcesRetiringAt(step: Step, { bootSources, capabilities, policy }: Situation): Finding[] {
  const retirement = capabilities
    .filter(({ spec, state }) => isSpec2(spec) && state !== 'off')
    .map(({ spec }) => retirementOf('serving', spec, policy))
    .find((candidate) => comesAt(candidate, step))
  if (!retirement) return []
  return spec2Sources(bootSources).map((source) => {
    const message = `${bootsFrom(source)}, and spec 2 retires in ${retirement.name}`
    const found = finding('warning', 'retiring-in-use', message, placeOf(source), leaveSpec2(source))
    return { ...found, spec: source.pointer?.spec }
  })
}

export const machineSetReports = ({ bootSources }: Situation): MachineSetReport[] =>
  (bootSources?.sources ?? [])
    .filter(({ kind }) => kind === 'MachineSet')
    .map(({ name, replicas, secret, pointer, unknown: why, cause }) => ({
      name,
      replicas,
      secret,
      spec: pointer?.spec,
      unknown: why,
      forbidden: cause === 'forbidden' || undefined,
    }))

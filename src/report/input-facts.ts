import type { MachineConfig, Pool } from '../../schemas/kubernetes.js'
import type { ReadableSpec, Spec } from '../../schemas/spec.js'
import { distinct, failuresOf, isError, problemOf, type Finding } from '../core/finding.js'
import { inSlices } from '../core/tasks.js'
import { isSpec2, nameOf, type Release } from '../core/versions.js'
import { shellWord } from '../core/wording.js'
import { declaredSpec } from '../ignition/read.js'
import type { Manifest } from '../kubernetes/manifest.js'
import { fieldsOf } from '../kubernetes/objects.js'
import { strayFindings } from '../lint/strays.js'
import type { PoolParts } from '../machineconfig/merge.js'
import { isAuthored, isHostConfig } from '../machineconfig/objects.js'
import { missingExtensions } from '../machineconfig/release-refusals.js'
import { releasesAfter } from '../machineconfig/releases.js'
import { migrateMachineConfig } from '../migrate/machine-config.js'
import type { Catalog } from '../render/catalog.js'
import type { ServablePool } from '../retirement/capabilities.js'
import { isBuiltIn, type Snapshot } from '../sources/snapshot.js'

/** Every OpenShift since 4.7 reads it, and it can express all of spec 2.4. */
export const MIGRATION_SPEC: Spec = '3.2.0'

export interface PoolFacts extends ServablePool {
  file: string | undefined
  object: Pool | undefined
  config: string | undefined
  isAssumed: boolean
}

export interface AuthoredMachineConfig {
  manifest: Manifest<MachineConfig>
  spec: ReadableSpec
  /** What keeps it from being migrated. */
  obstacles: () => Finding[]
}

/** What a report needs to know of one snapshot. */
export interface InputFacts {
  /** Undefined while the inputs are not loaded. */
  pools: PoolFacts[] | undefined
  /** Those that an admin wrote, and that have an Ignition config. */
  authored: AuthoredMachineConfig[]
  /** Every pool and MachineConfig. */
  manifests: Manifest<unknown>[]
  /** What the judge finds in the MachineConfigs that admins wrote, under a release. */
  judgedBy: (release?: Release) => Finding[]
  /** What would break under a release, whatever is silenced. */
  refusedBy: (release: Release) => Finding[]
  findings: Finding[]
  /** The errors of the files and objects that could not be read, and so may hold anything. */
  unread: Finding[]
  /** Whether a host config has this name, or one of these MAC addresses. */
  hasHost: (nameOrMacs: string) => boolean
}

export const NO_INPUTS: InputFacts = {
  pools: undefined,
  authored: [],
  manifests: [],
  judgedBy: () => [],
  refusedBy: () => [],
  findings: [],
  unread: [],
  hasHost: () => false,
}

function unreadIn({ findings, pools, machineConfigs }: Snapshot): Finding[] {
  const broken = [...pools, ...machineConfigs].filter(({ value }) => !value)
  return distinct([...findings, ...broken.flatMap((manifest) => manifest.findings)].filter(isError))
}

/** A broken MachineConfig still declares its spec, and so still blocks the upgrade that retires it. */
function configOf({ value, asWritten }: Manifest<MachineConfig>): unknown {
  const { spec } = fieldsOf(value ?? asWritten)
  return fieldsOf(spec).config
}

/** Manifests outlive snapshots, so a change to one file migrates no other again. */
const knownObstacles = new WeakMap<Manifest<MachineConfig>, Finding[]>()

function obstaclesTo(manifest: Manifest<MachineConfig>, { options }: Catalog): Finding[] {
  if (!manifest.value) return manifest.findings.filter(isError)
  const known = knownObstacles.get(manifest)
  if (known) return known
  const obstacles = failuresOf([migrateMachineConfig(manifest, MIGRATION_SPEC, options)]).filter(isError)
  knownObstacles.set(manifest, obstacles)
  return obstacles
}

function authoredFacts(manifest: Manifest<MachineConfig>, catalog: Catalog): AuthoredMachineConfig[] {
  const spec = declaredSpec(configOf(manifest))
  return spec ? [{ manifest, spec, obstacles: () => obstaclesTo(manifest, catalog) }] : []
}

/** A report asks about the same few releases again and again. */
function byRelease(find: (release?: Release) => Finding[]): (release?: Release) => Finding[] {
  const known = new Map<string | undefined, Finding[]>()
  return (release) => {
    const findings = known.get(release && nameOf(release)) ?? distinct(find(release))
    known.set(release && nameOf(release), findings)
    return findings
  }
}

function refusalsOfPool(pool: PoolParts, catalog: Catalog): Finding[] {
  const refusals = catalog.judge(pool).ofMerge.filter(isError)
  // Nodes keep an extension until a config without it has been rolled out.
  const running = pool.poolManifest?.value?.status?.configuration?.name
  const rendered = catalog.snapshot?.machineConfigs.find(({ name }) => name === running)
  const remedy = `Remove it from the pool's MachineConfigs, which reboots the pool, and wait until the pool is updated: oc get mcp ${shellWord(pool.pool)}`
  const onNodes = rendered && pool.release ? [...missingExtensions(rendered, pool.release)] : []
  const onlyOnNodes = onNodes.filter(({ message }) => refusals.every((found) => found.message !== message))
  return [...refusals, ...onlyOnNodes.map((found) => ({ ...found, remedy }))]
}

function poolFacts(manifest: Manifest<Pool>, catalog: Catalog): PoolFacts {
  const { name, place, value } = manifest
  return {
    name,
    file: place.file,
    object: value,
    config: catalog.config(name).value?.name,
    isAssumed: isBuiltIn(manifest),
    refusal: (spec) => catalog.refusal(name, spec),
  }
}

/** The facts of a catalog that has been prepared. The work is done in slices that leave time for requests. */
export async function factsOf(catalog: Catalog, running?: Release): Promise<InputFacts> {
  const { snapshot } = catalog
  if (!snapshot) return NO_INPUTS

  const written = snapshot.machineConfigs.filter(({ metadata }) => isAuthored(metadata))
  const authored = written.flatMap((manifest) => authoredFacts(manifest, catalog))
  await inSlices(authored, ({ spec, obstacles }) => isSpec2(spec) && obstacles())

  const releases = running ? [running, ...releasesAfter(running, 1)] : [running]
  await inSlices(
    releases.flatMap((release) => catalog.asWritten(release)),
    (pool) => catalog.judge(pool),
  )
  const forOperator = written.filter(({ metadata }) => !isHostConfig(metadata))
  const findings = [...catalog.inputFindings()]
  const hasOwnPools = !snapshot.pools.every(isBuiltIn)
  await inSlices(forOperator, (manifest) => findings.push(...strayFindings(manifest, snapshot.pools, hasOwnPools)))

  const pools = new Map(snapshot.pools.map((pool) => [pool.name, poolFacts(pool, catalog)]))
  return {
    pools: [...catalog.poolNames].flatMap((name) => pools.get(name) ?? []),
    authored,
    manifests: [...snapshot.pools, ...snapshot.machineConfigs],
    judgedBy: byRelease((release) => catalog.asWritten(release).flatMap((pool) => catalog.judge(pool).findings)),
    refusedBy: byRelease((release) => catalog.asWritten(release).flatMap((pool) => refusalsOfPool(pool, catalog))),
    findings,
    unread: unreadIn(snapshot),
    hasHost: (asked) => [{ name: asked }, { mac: asked }].some((query) => catalog.hosts.nameOf(query) !== undefined),
  }
}

/** Whether an error is about this file, or about a directory above it. */
const hides = ({ file: unreadable }: Finding, file: string | undefined): boolean =>
  unreadable !== undefined && file !== undefined && `${file}/`.startsWith(`${unreadable}/`)

/** Keeps what was last known of the inputs that can no longer be read, so that no pool or blocker vanishes. */
export function withLastKnown(current: InputFacts, previous: InputFacts): InputFacts {
  const { pools, authored, unread } = current
  if (!pools || unread.length === 0) return current

  const poolNames = new Set(pools.map(({ name }) => name))
  const refusal = problemOf('invalid-input', unread)
  const lostPools = (previous.pools ?? [])
    .filter(({ name, file }) => !poolNames.has(name) && unread.some((error) => hides(error, file)))
    .map((pool) => ({ ...pool, config: undefined, refusal: () => refusal }))

  const authoredNames = new Set(authored.map(({ manifest }) => manifest.name))
  const isLost = ({ manifest: { name, place } }: AuthoredMachineConfig): boolean =>
    !authoredNames.has(name) && unread.some((error) => error.object === place.object || hides(error, place.file))

  return {
    ...current,
    pools: [...pools, ...lostPools].sort((a, b) => (a.name < b.name ? -1 : 1)),
    authored: [...authored, ...previous.authored.filter(isLost)],
  }
}

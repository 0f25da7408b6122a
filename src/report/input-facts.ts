import type { MachineConfig, Pool } from '../../schemas/kubernetes.js'
import type { ReadableSpec, Spec } from '../../schemas/spec.js'
import { distinct, finding, isError, type Finding } from '../core/finding.js'
import { failuresOf } from '../core/result.js'
import { inSlices } from '../core/slices.js'
import { isSpec2 } from '../core/specs.js'
import { declaredSpec } from '../ignition/read.js'
import type { Manifest } from '../kubernetes/manifest.js'
import { fieldsOf } from '../kubernetes/objects.js'
import { selects } from '../kubernetes/selector.js'
import { migrateMachineConfig } from '../migrate/machine-config.js'
import { isAuthored, isHostConfig } from '../machineconfig/objects.js'
import type { Catalog } from '../render/catalog.js'
import type { ServablePool } from '../retirement/capabilities.js'
import type { Snapshot } from '../sources/snapshot.js'

/** Every OpenShift since 4.7 reads it, and it can express all of spec 2.4. */
export const MIGRATION_SPEC: Spec = '3.2.0'

export interface PoolFacts extends ServablePool {
  file: string | undefined
  object: Pool | undefined
  config: string | undefined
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
  /** Those that an admin wrote for the operator to read, so without host configs. */
  forOperator: Manifest<MachineConfig>[]
  findings: Finding[]
  /** The errors of the files and objects that could not be read, and so may hold anything. */
  unread: Finding[]
  knowsHost: (nameOrMac: string) => boolean
}

export const NO_INPUTS: InputFacts = {
  pools: undefined,
  authored: [],
  forOperator: [],
  findings: [],
  unread: [],
  knowsHost: () => false,
}

/** A slip in a role label leaves a MachineConfig out of every config, and nothing else would show it. */
function strayFindings({ metadata, name, place }: Manifest<MachineConfig>, { pools }: Snapshot): Finding[] {
  if (pools.length === 0) return []
  const mayTakeIt = ({ value: pool }: Manifest<Pool>): boolean =>
    !pool ||
    selects(pool.spec?.machineConfigSelector, metadata.labels) ||
    pool.spec?.configuration?.name === name ||
    pool.status?.configuration?.name === name
  if (pools.some(mayTakeIt)) return []
  return [finding('warning', 'ignored-object', 'no pool selects it', place, 'Give it the role label of a pool.')]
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

function authoredFacts(manifest: Manifest<MachineConfig>, rendering: Catalog): AuthoredMachineConfig[] {
  const spec = declaredSpec(configOf(manifest))
  return spec ? [{ manifest, spec, obstacles: () => obstaclesTo(manifest, rendering) }] : []
}

function poolFacts({ name, place, value }: Manifest<Pool>, rendering: Catalog): PoolFacts {
  return {
    name,
    file: place.file,
    object: value,
    config: rendering.config(name).value?.name,
    refusal: (spec) => rendering.refusal(name, spec),
  }
}

/** The facts of a rendering that has been prepared. The work is done in slices that leave time for requests. */
export async function factsOf(rendering: Catalog): Promise<InputFacts> {
  const { snapshot, hosts } = rendering
  if (!snapshot) return NO_INPUTS

  const written = snapshot.machineConfigs.filter(({ metadata }) => isAuthored(metadata))
  const authored = written.flatMap((manifest) => authoredFacts(manifest, rendering))
  await inSlices(authored, ({ spec, obstacles }) => isSpec2(spec) && obstacles())

  const forOperator = written.filter(({ metadata }) => !isHostConfig(metadata))
  const findings = [...rendering.inputFindings()]
  await inSlices(forOperator, (manifest) => findings.push(...strayFindings(manifest, snapshot)))

  const pools = new Map(snapshot.pools.map((pool) => [pool.name, poolFacts(pool, rendering)]))
  return {
    pools: [...rendering.poolNames].flatMap((name) => pools.get(name) ?? []),
    authored,
    forOperator,
    findings,
    unread: unreadIn(snapshot),
    knowsHost: (asked) => (hosts.nameOf({ name: asked }) ?? hosts.nameOf({ mac: asked })) !== undefined,
  }
}

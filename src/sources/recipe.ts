import {
  CONTROLLER_CONFIG_NAME,
  KEYS,
  type ControllerConfig,
  type MachineConfig,
  type Pool,
} from '../../schemas/kubernetes.js'
import { digestOf, sha256 } from '../core/digest.js'
import { finding, isError, type Finding } from '../core/finding.js'
import { problem, problemOf, type Problem } from '../core/problem.js'
import { ok, type Result } from '../core/result.js'
import type { Manifest } from '../kubernetes/manifest.js'
import { selects } from '../kubernetes/selector.js'
import { CONTROL_PLANE, isControlPlane } from '../machineconfig/objects.js'
import { configNameOf, type Layering, type NodeFile, type Snapshot } from './snapshot.js'

/** Everything that one pool's config is made from. */
export interface Recipe {
  pool: string
  /** The name of the rendered config, which is then the only part. Without it the parts are merged. */
  rendered: string | undefined
  parts: Manifest<MachineConfig>[]
  controller: ControllerConfig['spec']
  nodeFiles: NodeFile[]
  layeredImage: string | undefined
  /** Equal keys give equal bytes. */
  key: string
}

const MOST_POOLS_LISTED = 20

/** Those with role worker first, so that a custom pool's own come later and win. */
function inMergeOrder(machineConfigs: Manifest<MachineConfig>[]): Manifest<MachineConfig>[] {
  const rank = ({ metadata }: Manifest<MachineConfig>): number => (metadata.labels?.[KEYS.role] === 'worker' ? 0 : 1)
  return machineConfigs.toSorted((a, b) => rank(a) - rank(b) || (a.name < b.name ? -1 : 1))
}

/** A new node cannot pull from the cluster's own registry, and gets an image only once another node runs it. */
function layeredImageOf(pool: Pool, rendered: string | undefined, layering: Layering | undefined): string | undefined {
  const config = layering?.configs.find(({ spec }) => spec.machineConfigPool?.name === pool.metadata.name)
  const image = config?.status?.currentImagePullSpec
  if (!image || !layering?.registryHosts || !pool.status?.updatedMachineCount) return undefined
  const built = layering.builds.some(
    ({ spec, status }) =>
      spec.machineOSConfig?.name === config.metadata.name &&
      spec.machineConfig?.name === rendered &&
      status?.conditions?.some((condition) => condition.type === 'Succeeded' && condition.status === 'True'),
  )
  const host = image.slice(0, image.indexOf('/')).toLowerCase().replace(/:443$/, '')
  return built && !layering.registryHosts.some((own) => own.replace(/:443$/, '') === host) ? image : undefined
}

function unknownPool(snapshot: Snapshot): Problem {
  const names = snapshot.pools.map(({ name }) => name).slice(0, MOST_POOLS_LISTED)
  return problem('unknown-pool', names.length > 0 ? `the pools are: ${names.join(', ')}` : 'there are no pools yet')
}

function whatIsMissing(
  snapshot: Snapshot,
  pool: Manifest<Pool>,
  rendered: string | undefined,
  parts: unknown[],
): Finding[] {
  const missing = (message: string, remedy?: string): Finding =>
    finding('error', 'missing-input', message, pool.place, remedy)
  const whyNoParts = (): Finding => {
    if (rendered) return missing(`its rendered config, MachineConfig ${rendered}, does not exist`)
    if (snapshot.mode !== 'directory') return missing('it names no rendered config yet')
    return missing(
      'its machineConfigSelector matches no MachineConfig',
      'Add a MachineConfig with the labels that it selects, or remove the pool.',
    )
  }
  return [
    ...(parts.length === 0 ? [whyNoParts()] : []),
    ...(!snapshot.controllerConfig && snapshot.mode !== 'directory'
      ? [missing(`ControllerConfig ${CONTROLLER_CONFIG_NAME} does not exist`)]
      : []),
    ...snapshot.nodeFileErrors,
  ]
}

/** Picks a pool's inputs from a snapshot. */
export function recipeFor(snapshot: Snapshot, name: string): Result<Recipe, Problem> {
  if (snapshot.mode === 'bootstrap' && !isControlPlane(name)) {
    return problem(
      'bootstrap-pool',
      `the bootstrap server serves only ${CONTROL_PLANE.join(' and ')}; other pools must wait for the cluster's server`,
    )
  }
  const unreadable = snapshot.findings.filter(isError)
  const pool = snapshot.pools.find((candidate) => candidate.name === name)
  if (!pool) return unreadable.length > 0 ? problemOf('invalid-input', unreadable) : unknownPool(snapshot)
  if (!pool.value) return problemOf('invalid-input', pool.findings)

  const { controllerConfig, machineConfigs, nodeFiles } = snapshot
  const rendered = configNameOf(pool.value, snapshot.mode)
  const selector = !rendered && snapshot.mode === 'directory' ? pool.value.spec?.machineConfigSelector : undefined
  const parts = inMergeOrder(
    machineConfigs.filter((part) => part.name === rendered || selects(selector, part.metadata.labels)),
  )
  // A file that cannot be read may hold any input, unless every input of this pool is accounted for.
  const accountedFor = rendered && parts.length > 0 && controllerConfig
  const broken = [
    ...(accountedFor ? [] : unreadable),
    ...[controllerConfig, ...parts].flatMap((input) => input?.findings ?? []),
  ].filter(isError)
  if (broken.length > 0) return problemOf('invalid-input', broken)
  const missing = whatIsMissing(snapshot, pool, rendered, parts)
  if (missing.length > 0)
    return problemOf(missing.every(({ code }) => code === 'missing-input') ? 'missing-input' : 'invalid-input', missing)

  const controller = controllerConfig?.value?.spec
  const layeredImage = layeredImageOf(pool.value, rendered, snapshot.layering)
  const key = digestOf([
    rendered,
    parts.map(({ digest }) => digest),
    controller,
    layeredImage,
    nodeFiles.map(({ path, contents }) => [path, sha256(contents)]),
  ])
  return ok({ pool: name, rendered, parts, controller, nodeFiles, layeredImage, key })
}

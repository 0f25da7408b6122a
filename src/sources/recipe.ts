// Picks what one pool's config is made from.
import {
  BUILT_IN_POOL_NAMES,
  CONTROLLER_CONFIG_NAME,
  KEYS,
  LABEL_VALUE,
  type ControllerConfig,
  type MachineConfig,
  type Pool,
} from '../../schemas/kubernetes.js'
import { type Finding, finding, isError, ok, type Problem, problem, problemOf, type Result } from '../core/finding.js'
import { digestOf, sha256 } from '../core/json.js'
import type { Release } from '../core/versions.js'
import type { Manifest } from '../kubernetes/manifest.js'
import { selects } from '../kubernetes/selector.js'
import { type PoolParts, selectedBy } from '../machineconfig/merge.js'
import { CONTROL_PLANE, isControlPlane } from '../machineconfig/objects.js'
import { layeredImageOf, type Layering } from './layering.js'
import type { NodeFile, NodeFiles } from './node-files.js'

/** What a source has read. */
export interface Inputs extends NodeFiles {
  /** Who wrote the pools, which decides the config that each one gets. */
  layout: 'files' | 'cluster' | 'bootstrap'
  rerender?: boolean
  /** The files are meant for a cluster, whose operator has MachineConfigs of its own for master and worker. */
  assumesOperator?: boolean
  release?: Release
  pools: Manifest<Pool>[]
  machineConfigs: Manifest<MachineConfig>[]
  controllerConfig: Manifest<ControllerConfig> | undefined
  layering?: Layering
  findings: Finding[]
}

/** Everything that one pool's config is made from. */
export interface Recipe extends PoolParts {
  nodeFiles: NodeFile[]
  layeredImage: string | undefined
  /** Equal keys give equal bytes. */
  key: string
}

type ValidPool = Manifest<Pool> & { value: Pool }

interface Selection extends Pick<Recipe, 'rendered' | 'parts'> {
  /** The inputs that the pool needs and that do not exist. */
  missing: Finding[]
}

const MOST_POOLS_LISTED = 20

const missingFor = (pool: ValidPool, message: string, remedy?: string): Finding =>
  finding('error', 'missing-input', message, pool.place, remedy)

function unknownPool({ pools }: Inputs, asked: string): Problem {
  const names = pools.slice(0, MOST_POOLS_LISTED).map(({ name }) => name)
  const more = pools.length > names.length ? `, and ${pools.length - names.length} more` : ''
  if (names.length === 0) return problem('unknown-pool', 'there are no pools yet')
  // Anything else may be a secret that was put in the URL.
  const named = LABEL_VALUE.test(asked) ? `pool ${asked}` : 'such pool'
  return problem('unknown-pool', `there is no ${named}; the pools are: ${names.join(', ')}${more}`)
}

function findPool(inputs: Inputs, name: string): Result<ValidPool, Problem> {
  const pool = inputs.pools.find((candidate) => candidate.name === name)
  if (pool?.value) return ok({ ...pool, value: pool.value })
  if (pool) return problemOf('invalid-input', pool.findings)
  return inputs.findings.some(isError) ? problemOf('invalid-input', inputs.findings) : unknownPool(inputs, name)
}

/** The rendered config that a new node of this pool gets. A config is handed out only once a node runs it. */
export function renderedConfigOf({ spec, status }: Pool, layout: Inputs['layout']): string | undefined {
  const target = spec?.configuration?.name || undefined
  const current = status?.configuration?.name || undefined
  if (layout === 'bootstrap') return current
  const forNewNodes = status?.updatedMachineCount ? target : current
  // A pool in a file may have only one of its two config names.
  return layout === 'files' ? (forNewNodes ?? target ?? current) : forNewNodes
}

export const isMerged = (pool: Pool, { rerender, layout }: Inputs): boolean =>
  rerender === true || (layout === 'files' && !renderedConfigOf(pool, layout))

/** What all pools of a snapshot have in common is hashed once. */
export const sharedKeyOf = ({ controllerConfig, nodeFiles, release }: Inputs): string =>
  digestOf([controllerConfig?.value?.spec, release, nodeFiles.map(({ path, contents }) => [path, sha256(contents)])])

function selectRendered({ machineConfigs, layout, controllerConfig }: Inputs, pool: ValidPool): Selection {
  const rendered = renderedConfigOf(pool.value, layout)
  const parts = machineConfigs.filter(({ name }) => name === rendered)
  const lacks: string[] = []
  if (!rendered) lacks.push('it names no rendered config yet')
  else if (parts.length === 0) lacks.push(`its rendered config, MachineConfig ${rendered}, does not exist`)
  // Where the operator writes the inputs, a ControllerConfig is sure to come.
  if (layout !== 'files' && !controllerConfig) lacks.push(`ControllerConfig ${CONTROLLER_CONFIG_NAME} does not exist`)
  return { rendered, parts, missing: lacks.map((message) => missingFor(pool, message)) }
}

function selectParts({ machineConfigs, release, assumesOperator }: Inputs, pool: ValidPool): Selection {
  const parts = selectedBy(pool.value, machineConfigs, release)
  const nothingSelected = missingFor(
    pool,
    'its machineConfigSelector matches no MachineConfig',
    'Add a MachineConfig with the labels that it selects, or remove the pool.',
  )
  const getsOperatorsOwn =
    assumesOperator &&
    BUILT_IN_POOL_NAMES.some((role) => selects(pool.value.spec?.machineConfigSelector, { [KEYS.role]: role }))
  return { rendered: undefined, parts, missing: parts.length > 0 || getsOperatorsOwn ? [] : [nothingSelected] }
}

function whyUnusable(inputs: Inputs, { rendered, parts, missing }: Selection): Problem | undefined {
  const { controllerConfig } = inputs
  // A file that cannot be read may hold any input, unless every input of this pool is accounted for.
  const isAccountedFor = rendered && parts.length > 0 && controllerConfig
  const broken = [
    ...(isAccountedFor ? [] : inputs.findings),
    ...(controllerConfig?.findings ?? []),
    ...parts.flatMap((part) => part.findings),
  ]
  if (broken.some(isError)) return problemOf('invalid-input', broken)
  const lacking = [...missing, ...inputs.nodeFileErrors]
  if (lacking.length === 0) return undefined
  const isOnlyMissing = lacking.every(({ code }) => code === 'missing-input')
  return problemOf(isOnlyMissing ? 'missing-input' : 'invalid-input', lacking)
}

export function recipeFor(inputs: Inputs, name: string, sharedKey: string): Result<Recipe, Problem> {
  if (inputs.layout === 'bootstrap' && !isControlPlane(name)) {
    const served = CONTROL_PLANE.join(' and ')
    return problem(
      'bootstrap-pool',
      `the bootstrap server serves only ${served}; other pools must wait for the cluster's server`,
    )
  }
  const found = findPool(inputs, name)
  if (!found.ok) return found
  const pool = found.value
  const selection = isMerged(pool.value, inputs) ? selectParts(inputs, pool) : selectRendered(inputs, pool)
  const unusable = whyUnusable(inputs, selection)
  if (unusable) return unusable
  const { rendered, parts } = selection
  const { controllerConfig, nodeFiles, layering, release } = inputs
  const layeredImage = rendered && layering && layeredImageOf(pool.value, rendered, layering)
  const key = digestOf([
    rendered,
    parts.map(({ digest }) => digest),
    layeredImage,
    pool.value.spec?.osImageStream,
    sharedKey,
  ])
  const controller = controllerConfig?.value?.spec
  return ok({ pool: name, poolManifest: pool, rendered, parts, controller, release, nodeFiles, layeredImage, key })
}

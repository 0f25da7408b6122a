import { CONTROLLER_CONFIG_NAME, KEYS, type MachineConfig, type Pool } from '../../schemas/kubernetes.js'
import { digestOf, sha256 } from '../core/digest.js'
import { finding, isError, type Finding } from '../core/finding.js'
import { problem, problemOf, type Problem } from '../core/problem.js'
import { remember } from '../core/remember.js'
import { ok, type Result } from '../core/result.js'
import type { Manifest } from '../kubernetes/manifest.js'
import { selects } from '../kubernetes/selector.js'
import { isHostConfig } from '../machineconfig/objects.js'
import type { Inputs, NodeFile, Recipe } from './snapshot.js'

// The ways to pick a pool's inputs. Each source chooses among them.

export type ValidPool = Manifest<Pool> & { value: Pool }

interface Selection extends Pick<Recipe, 'rendered' | 'parts'> {
  layeredImage?: string
  /** The inputs that the pool needs and that do not exist. */
  missing: Finding[]
}

const MOST_POOLS_LISTED = 20

const missingFor = (pool: ValidPool, message: string, remedy?: string): Finding =>
  finding('error', 'missing-input', message, pool.place, remedy)

function unknownPool({ pools }: Inputs): Problem {
  const names = pools.slice(0, MOST_POOLS_LISTED).map(({ name }) => name)
  const more = pools.length > names.length ? `, and ${pools.length - names.length} more` : ''
  return problem(
    'unknown-pool',
    names.length > 0 ? `the pools are: ${names.join(', ')}${more}` : 'there are no pools yet',
  )
}

export function findPool(inputs: Inputs, name: string): Result<ValidPool, Problem> {
  const pool = inputs.pools.find((candidate) => candidate.name === name)
  if (pool?.value) return ok({ ...pool, value: pool.value })
  if (pool) return problemOf('invalid-input', pool.findings)
  return inputs.findings.some(isError) ? problemOf('invalid-input', inputs.findings) : unknownPool(inputs)
}

/** The rendered config that a new node of this pool gets. A config is handed out only once a node runs it. */
export function configForNewNodes({ spec, status }: Pool): string | undefined {
  const { configuration } = (status?.updatedMachineCount ? spec : status) ?? {}
  return configuration?.name || undefined
}

/** In merge order: those with role worker come first, so that a custom pool's own come later and win. */
export function selectedBy(pool: Pool, machineConfigs: Manifest<MachineConfig>[]): Manifest<MachineConfig>[] {
  const rank = ({ metadata }: Manifest<MachineConfig>): number => (metadata.labels?.[KEYS.role] === 'worker' ? 0 : 1)
  return machineConfigs
    .filter(({ metadata }) => selects(pool.spec?.machineConfigSelector, metadata.labels) && !isHostConfig(metadata))
    .sort((a, b) => rank(a) - rank(b) || (a.name < b.name ? -1 : 1))
}

/** What all pools of a snapshot have in common is hashed once. */
const sharedKey = remember((controller: Recipe['controller'], nodeFiles: NodeFile[]) =>
  digestOf([controller, nodeFiles.map(({ path, contents }) => [path, sha256(contents)])]),
)

function assemble(inputs: Inputs, pool: ValidPool, selection: Selection): Result<Recipe, Problem> {
  const { controllerConfig, nodeFiles } = inputs
  const { rendered, parts, layeredImage } = selection

  // A file that cannot be read may hold any input, unless every input of this pool is accounted for.
  const isAccountedFor = rendered && parts.length > 0 && controllerConfig
  const broken = [
    ...(isAccountedFor ? [] : inputs.findings),
    ...(controllerConfig?.findings ?? []),
    ...parts.flatMap((part) => part.findings),
  ]
  if (broken.some(isError)) return problemOf('invalid-input', broken)

  const lacking = [...selection.missing, ...inputs.nodeFileErrors]
  if (lacking.length > 0) {
    const isOnlyMissing = lacking.every(({ code }) => code === 'missing-input')
    return problemOf(isOnlyMissing ? 'missing-input' : 'invalid-input', lacking)
  }

  const controller = controllerConfig?.value?.spec
  const key = digestOf([rendered, parts.map(({ digest }) => digest()), layeredImage, sharedKey(controller, nodeFiles)])
  return ok({ pool: pool.name, rendered, parts, controller, nodeFiles, layeredImage, key })
}

function selectRendered({ machineConfigs }: Inputs, pool: ValidPool, rendered: string | undefined): Selection {
  if (!rendered) return { rendered, parts: [], missing: [missingFor(pool, 'it names no rendered config yet')] }
  const parts = machineConfigs.filter(({ name }) => name === rendered)
  const absent = missingFor(pool, `its rendered config, MachineConfig ${rendered}, does not exist`)
  return { rendered, parts, missing: parts.length > 0 ? [] : [absent] }
}

/** The rendered config of that name. */
export const renderedRecipe = (inputs: Inputs, pool: ValidPool, rendered: string): Result<Recipe, Problem> =>
  assemble(inputs, pool, selectRendered(inputs, pool, rendered))

/** The same where the operator writes the inputs, so that a ControllerConfig is sure to come and is waited for. */
export function operatorRecipe(
  inputs: Inputs,
  pool: ValidPool,
  rendered: string | undefined,
  layeredImage?: string,
): Result<Recipe, Problem> {
  const selection = { ...selectRendered(inputs, pool, rendered), layeredImage }
  if (!inputs.controllerConfig) {
    selection.missing.push(missingFor(pool, `ControllerConfig ${CONTROLLER_CONFIG_NAME} does not exist`))
  }
  return assemble(inputs, pool, selection)
}

/** The merge of the MachineConfigs that the pool selects. */
export function mergedRecipe(inputs: Inputs, pool: ValidPool): Result<Recipe, Problem> {
  const parts = selectedBy(pool.value, inputs.machineConfigs)
  const nothingSelected = missingFor(
    pool,
    'its machineConfigSelector matches no MachineConfig',
    'Add a MachineConfig with the labels that it selects, or remove the pool.',
  )
  return assemble(inputs, pool, { rendered: undefined, parts, missing: parts.length > 0 ? [] : [nothingSelected] })
}

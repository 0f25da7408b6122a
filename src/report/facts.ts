import type { MachineConfig, Pool } from '../../schemas/kubernetes.js'
import type { ReadableSpec, Spec } from '../../schemas/spec.js'
import { distinct, finding, isError, type Finding } from '../core/finding.js'
import type { Outage } from '../core/outage.js'
import type { Problem } from '../core/problem.js'
import type { Release } from '../core/release.js'
import { declaredSpec } from '../ignition/read.js'
import type { Manifest } from '../kubernetes/manifest.js'
import { selects } from '../kubernetes/selector.js'
import { migrate } from '../machineconfig/migrate.js'
import { isAuthored } from '../machineconfig/objects.js'
import type { Fleet } from '../nodes/node-facts.js'
import { candidatesFor, type Renderer } from '../render/renderer.js'
import type { Usage } from '../retirement/usage/tracker.js'
import type { Snapshot } from '../sources/snapshot.js'

/** Every OpenShift since 4.7 reads it, and it has all of spec 2.4. */
export const MIGRATION_SPEC: Spec = '3.2.0'

export interface PoolFacts {
  name: string
  object: Pool | undefined
  config: string | undefined
  /** Why a client that names this spec gets no config, retirement aside. */
  refusal: (spec: Spec) => Problem | undefined
}

export interface AuthoredMachineConfig {
  manifest: Manifest<MachineConfig>
  spec: ReadableSpec
  /** What keeps it from being migrated. */
  obstacles: () => Finding[]
}

export interface InputFacts {
  /** Undefined while the inputs are not loaded. */
  pools: PoolFacts[] | undefined
  authored: AuthoredMachineConfig[]
  findings: Finding[]
}

/** Everything that a report is made from, apart from the policy. */
export interface Facts extends InputFacts {
  now: number
  release: Release | undefined
  usage: Usage
  /** The specs that have already gone off under this policy. */
  retired: readonly Spec[]
  fleet: Fleet
  outage?: Outage
}

export const NO_CLUSTER: Fleet = { unknown: 'there is no cluster' }

/** A slip in a role label leaves a MachineConfig out of every config, and nothing else would say so. */
function strays({ pools, machineConfigs }: Snapshot): Finding[] {
  const isStray = ({ metadata, name }: Manifest<MachineConfig>): boolean =>
    isAuthored(metadata) &&
    pools.length > 0 &&
    pools.every(
      ({ value }) =>
        value &&
        !selects(value.spec?.machineConfigSelector, metadata.labels) &&
        ![value.spec, value.status].some((part) => part?.configuration?.name === name),
    )
  return machineConfigs
    .filter(isStray)
    .map(({ place }) =>
      finding('warning', 'ignored-object', 'no pool selects it', place, 'Give it the role label of a pool.'),
    )
}

/** The facts of the renderer's present snapshot. The costly ones are worked out only when asked for. */
export function inputFacts(renderer: Renderer): InputFacts {
  const { snapshot } = renderer
  const pools =
    snapshot &&
    [...renderer.poolNames].map((name): PoolFacts => {
      const config = renderer.config(name)
      const refusal = (spec: Spec): Problem | undefined => {
        const translation = renderer.translation(name, candidatesFor(spec))
        return translation.ok ? undefined : translation
      }
      return {
        name,
        object: snapshot.pools.find((pool) => pool.name === name)?.value,
        config: config.value?.name,
        refusal,
      }
    })
  const authored = (snapshot?.machineConfigs ?? [])
    .filter(({ metadata }) => isAuthored(metadata))
    .flatMap((manifest) => {
      const spec = declaredSpec(manifest.value?.spec?.config)
      let obstacles: Finding[] | undefined
      return spec
        ? [
            {
              manifest,
              spec,
              obstacles: () =>
                (obstacles ??= distinct(migrate(manifest, MIGRATION_SPEC, renderer.options).findings.filter(isError))),
            },
          ]
        : []
    })
  return { pools, authored, findings: [...renderer.inputFindings(), ...(snapshot ? strays(snapshot) : [])] }
}

import { BUILT_IN_POOL_NAMES, KEYS, type MachineConfig, type Pool } from '../../schemas/kubernetes.js'
import { digestOf } from '../core/digest.js'
import type { Manifest } from '../kubernetes/manifest.js'
import { isHostConfig } from '../machineconfig/objects.js'

// Every cluster has these pools, so a repository of MachineConfigs rarely holds them.

function builtInPool(name: string): Manifest<Pool> {
  const value = {
    metadata: { name },
    spec: {
      machineConfigSelector: { matchLabels: { [KEYS.role]: name } },
      nodeSelector: { matchLabels: { [`node-role.kubernetes.io/${name}`]: '' } },
    },
  }
  const place = { object: `the built-in MachineConfigPool ${name}`, path: [] }
  return { name, metadata: value.metadata, place, findings: [], value, digest: () => digestOf(value) }
}

const BUILT_IN_POOLS = BUILT_IN_POOL_NAMES.map(builtInPool)

export const isBuiltIn = (pool: Manifest<Pool>): boolean => BUILT_IN_POOLS.includes(pool)

/** The built-in pools whose role a MachineConfig has, and that are not among those given. */
export function builtInPoolsFor(machineConfigs: Manifest<MachineConfig>[], given: Manifest<Pool>[]): Manifest<Pool>[] {
  const ofPools = machineConfigs.filter(({ metadata }) => !isHostConfig(metadata))
  const roles = new Set(ofPools.map(({ metadata }) => metadata.labels?.[KEYS.role]))
  return BUILT_IN_POOLS.filter(({ name }) => roles.has(name) && !given.some((pool) => pool.name === name))
}

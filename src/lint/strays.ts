import { BUILT_IN_POOL_NAMES, KEYS, type MachineConfig, type Pool } from '../../schemas/kubernetes.js'
import { finding, type Finding } from '../core/finding.js'
import type { Manifest } from '../kubernetes/manifest.js'
import { selects } from '../kubernetes/selector.js'
import { isNearlyTheSame } from './parts.js'

/** A slip in a role label leaves a MachineConfig out of every config, and nothing else would show it. */
export function strayFindings(
  { metadata, name, place, via }: Manifest<MachineConfig>,
  pools: Manifest<Pool>[],
  hasOwnPools: boolean,
): Finding[] {
  const mayTakeIt = ({ value: pool }: Manifest<Pool>): boolean =>
    !pool ||
    selects(pool.spec?.machineConfigSelector, metadata.labels) ||
    pool.spec?.configuration?.name === name ||
    pool.status?.configuration?.name === name
  // The operator that takes it out of another object gives it its role.
  if (pools.some(mayTakeIt) || (via === 'wrapper' && !metadata.labels)) return []
  const role = metadata.labels?.[KEYS.role]
  if (role && !hasOwnPools && !BUILT_IN_POOL_NAMES.some((known) => isNearlyTheSame(known, role))) {
    const message = `it applies only if the cluster has a pool for the role ${role}`
    return [
      finding(
        'note',
        'ignored-object',
        message,
        place,
        'To have it checked as a part of its pool, add that pool to the inputs.',
      ),
    ]
  }
  const message = role ? `no pool selects its role, ${role}` : `no pool selects it, since it has no label ${KEYS.role}`
  return [
    finding(
      'warning',
      'ignored-object',
      message,
      place,
      'Give it the role label of a pool, which can reboot that pool.',
    ),
  ]
}

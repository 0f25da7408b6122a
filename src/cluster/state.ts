// What decides how a change reaches running nodes: the release, the node disruption policy and the topology.
import * as z from 'zod'
import { ok } from '../core/finding.js'
import { valueAt } from '../core/json.js'
import type { DisruptionPolicy } from '../diff/disruption.js'
import type { State } from '../diff/effect.js'
import { cleanPath } from '../ignition/paths.js'
import { type ApiResource, checkedBy, type Objects } from '../kubernetes/objects.js'
import { CONTROLLER_CONFIGS } from '../machineconfig/objects.js'
import type { Catalog } from '../render/catalog.js'
import { OS_CONFIGS } from '../sources/layering.js'
import { MACHINE_CONFIGURATION, readRelease } from './operators.js'

const service = z.object({ serviceName: z.string() }).optional()
const actionType = z.enum(['None', 'Reboot', 'Drain', 'Reload', 'Restart', 'DaemonReload', 'Special'])
const actions = z.array(z.object({ type: actionType, reload: service, restart: service })).default([])
const policies = z.object({
  files: z.array(z.object({ path: z.string(), actions })).default([]),
  units: z.array(z.object({ name: z.string(), actions })).default([]),
  sshkey: z.object({ actions }).optional(),
})

const machineConfiguration = z.object({
  spec: z
    .object({
      nodeDisruptionPolicy: policies.optional(),
      irreconcilableValidationOverrides: z.object({ storage: z.array(z.string()).optional() }).optional(),
    })
    .optional(),
  status: z
    .object({ nodeDisruptionPolicyStatus: z.object({ clusterPolicies: policies.optional() }).optional() })
    .optional(),
})

const CONFIGURATION = { ...MACHINE_CONFIGURATION, read: checkedBy(machineConfiguration) }

const TOPOLOGY: ApiResource<unknown> = {
  ...CONTROLLER_CONFIGS,
  read: ({ object }) => ok(valueAt(object, ['spec', 'infra', 'status', 'controlPlaneTopology'])),
}

function policyOf({ spec, status }: z.infer<typeof machineConfiguration>): DisruptionPolicy | undefined {
  const inForce = status?.nodeDisruptionPolicyStatus?.clusterPolicies
  const given = inForce ?? spec?.nodeDisruptionPolicy
  if (!given) return undefined
  const entries = [
    ...given.files.map((file) => ({ ...file, name: cleanPath(file.path) })),
    ...given.units,
    { name: 'sshkey', actions: given.sshkey?.actions ?? [] },
  ]
  const named = entries
    .filter((entry) => entry.actions.length > 0)
    .map((entry): [string, string[]] => [
      entry.name,
      entry.actions.map(({ type, reload, restart }) => `${type} ${(reload ?? restart)?.serviceName ?? ''}`.trim()),
    ])
  return { actions: new Map(named), isComplete: inForce !== undefined }
}

export async function readState(objects: Objects, catalog: Catalog, payloadVersion?: string): Promise<State> {
  const listed = await objects.list(CONFIGURATION)
  const [configuration] = listed.items
  const isUnread = listed.errors.length > 0 || (listed.gap !== undefined && listed.gap.cause !== 'absent')
  const osConfigs = (await objects.list(OS_CONFIGS)).items
  return {
    catalog,
    documents: objects.documents,
    release: (await readRelease(objects, payloadVersion)).release,
    policy: configuration && policyOf(configuration),
    policyDoubt: isUnread ? 'a node disruption policy that cannot be read' : undefined,
    overrides: configuration?.spec?.irreconcilableValidationOverrides?.storage,
    isSingleNode: (await objects.list(TOPOLOGY)).items.includes('SingleReplica'),
    layeredPools: osConfigs.flatMap(({ spec }) => spec.machineConfigPool?.name ?? []),
  }
}

import type { Logger } from 'pino'
import {
  configMap,
  CONTROLLER_CONFIG_NAME,
  machineOSBuild,
  machineOSConfig,
  OPERATOR_NAMESPACE,
} from '../../../schemas/kubernetes.js'
import { causeOf } from '../../core/errors.js'
import { every } from '../../core/every.js'
import type { Outage } from '../../core/outage.js'
import { valuesOf } from '../../core/result.js'
import { FileSet } from '../../files/file-set.js'
import { machineConfigApi, retryAfterOf, type Api } from '../../kubernetes/api.js'
import { Mirror, TIMING, type Resource } from '../../kubernetes/mirror.js'
import { ifValid, manifestOf } from '../../kubernetes/objects.js'
import { toControllerConfig, toPool } from '../../machineconfig/objects.js'
import { configNameOf, type Snapshot, type Source } from '../snapshot.js'
import { HeldMachineConfigs, LISTINGS } from './machine-configs.js'
import { nodeKubeconfig, tokenFiles, type NodeAccess } from './node-kubeconfig.js'
import { RegistryHosts } from './registry.js'

const REGISTRY_POLL_MS = 5000
const FETCH_RETRY_MS = 500
const NO_LAYERING = 'no layered image is served'

const named = (name: string): Record<string, string> => ({ fieldSelector: `metadata.name=${name}` })

/** The inputs as the Kubernetes API has them. Without `access`, configs get no kubeconfig. */
export async function openCluster(
  api: Api,
  access: NodeAccess | undefined,
  log: Logger,
  timing = TIMING,
): Promise<Source> {
  const held = new HeldMachineConfigs(api)
  const registry = new RegistryHosts(api, log)
  let snapshot: Snapshot | undefined
  let fetchOutage: Outage | undefined
  let fetchRetry: NodeJS.Timeout | undefined
  let dirty = false
  let building = false
  let registryIsDue = false

  // Changes that come while a snapshot is being built go into the next one.
  async function rebuild(): Promise<void> {
    dirty = true
    if (building) return
    building = true
    while (dirty) {
      dirty = false
      await build()
    }
    building = false
  }
  const changed = (): void => void rebuild()
  const layeringChanged = (): void => {
    registryIsDue = true
    changed()
  }

  const mirror = <T>(resource: Resource<T>, onChange = changed): Mirror<T> =>
    new Mirror(api, resource, onChange, log, timing)
  const tokens = await FileSet.of(access ? tokenFiles(access) : [], changed)
  const mirrors = {
    pools: mirror({ path: machineConfigApi('machineconfigpools'), project: (object) => manifestOf(toPool, object) }),
    listings: mirror(LISTINGS),
    controllers: mirror({
      path: machineConfigApi('controllerconfigs'),
      query: named(CONTROLLER_CONFIG_NAME),
      project: (object) => manifestOf(toControllerConfig, object),
    }),
    kubeconfigData: mirror({
      path: `/api/v1/namespaces/${OPERATOR_NAMESPACE}/configmaps`,
      query: named('kubeconfig-data'),
      project: (object) => ifValid(configMap)(object)[0]?.binaryData?.['ca-bundle.crt'],
      optional: 'nodes get the CA of the bootstrap token',
    }),
    osConfigs: mirror(
      { path: machineConfigApi('machineosconfigs'), project: ifValid(machineOSConfig), optional: NO_LAYERING },
      layeringChanged,
    ),
    osBuilds: mirror(
      { path: machineConfigApi('machineosbuilds'), project: ifValid(machineOSBuild), optional: NO_LAYERING },
      layeringChanged,
    ),
  }
  const all = Object.values(mirrors)

  async function fetchNeeded(pools: Snapshot['pools']): Promise<void> {
    const inUse = new Set(pools.map(({ value }) => value && configNameOf(value, 'cluster')))
    const listings = mirrors.listings.values
    try {
      await held.hold([
        ...listings.filter(({ name }) => inUse.has(name)),
        ...listings.filter(({ name, authored }) => authored && !inUse.has(name)),
      ])
      fetchOutage = undefined
    } catch (error) {
      if (!fetchOutage) log.warn({ cause: causeOf(error) }, 'cannot fetch a MachineConfig; retrying')
      fetchOutage = { since: fetchOutage?.since ?? Date.now(), cause: causeOf(error) }
      clearTimeout(fetchRetry)
      fetchRetry = setTimeout(changed, Math.max(FETCH_RETRY_MS, retryAfterOf(error)))
    }
  }

  /** A pool whose new config could not be fetched is served as it last was. */
  const withHeldConfig = (pool: Snapshot['pools'][number]): typeof pool =>
    !pool.value || held.has(configNameOf(pool.value, 'cluster'))
      ? pool
      : (snapshot?.pools.find(({ name }) => name === pool.name) ?? pool)

  async function build(): Promise<void> {
    if (all.some(({ items }) => !items)) return
    const pools = valuesOf(mirrors.pools.values)
    const configs = mirrors.osConfigs.values.flat()
    const builds = mirrors.osBuilds.values.flat()
    await fetchNeeded(pools)
    if (configs.length > 0 && registryIsDue) {
      registryIsDue = false
      await registry.poll()
    }
    if (fetchOutage && !snapshot) return
    snapshot = {
      mode: 'cluster',
      pools: fetchOutage ? pools.map(withHeldConfig) : pools,
      machineConfigs: held.manifests,
      controllerConfig: valuesOf(mirrors.controllers.values)[0],
      ...(access
        ? nodeKubeconfig(access, tokens.files, mirrors.kubeconfigData.values[0])
        : { nodeFiles: [], nodeFileErrors: [] }),
      findings: [],
      layering: { configs, builds, registryHosts: registry.hosts },
    }
  }

  const stopPolling = every(REGISTRY_POLL_MS, async () => {
    if (!mirrors.osConfigs.items?.size) return
    await registry.poll()
    if (registry.hosts?.join() !== snapshot?.layering?.registryHosts?.join()) changed()
  })
  return {
    snapshot: () => snapshot,
    outage: () =>
      [fetchOutage, ...all.map(({ outage }) => outage)]
        .flatMap((outage) => outage ?? [])
        .toSorted((a, b) => a.since - b.since)[0],
    close: () => {
      stopPolling()
      clearTimeout(fetchRetry)
      for (const part of [tokens, ...all]) part.close()
    },
  }
}

// The layered OS image that a new node of a pool boots into.
import {
  API_VERSION,
  type MachineOSBuild,
  machineOSBuild,
  type MachineOSConfig,
  machineOSConfig,
  type Pool,
  route,
  service,
} from '../../schemas/kubernetes.js'
import { type ApiResource, checkedBy, type Listed, needed, type Objects } from '../kubernetes/objects.js'

export interface Layering {
  configs: MachineOSConfig[]
  builds: MachineOSBuild[]
  /** The hosts of the cluster's own registry, if they could be learned. */
  registryHosts: string[] | undefined
}

const DEFAULT_PORT = /:443$/

const withoutDefaultPort = (host: string): string => host.replace(DEFAULT_PORT, '')

function isInRegistry(image: string, registryHosts: string[]): boolean {
  const host = image.slice(0, image.indexOf('/')).toLowerCase()
  return registryHosts.map(withoutDefaultPort).includes(withoutDefaultPort(host))
}

const hasSucceeded = ({ status }: MachineOSBuild): boolean =>
  (status?.conditions ?? []).some((condition) => condition.type === 'Succeeded' && condition.status === 'True')

/** A new node cannot pull from the cluster's own registry, and gets an image only once another node runs it. */
export function layeredImageOf(pool: Pool, rendered: string | undefined, layering: Layering): string | undefined {
  const { configs, builds, registryHosts } = layering
  const config = configs.find(({ spec }) => spec.machineConfigPool?.name === pool.metadata.name)
  const image = config?.status?.currentImagePullSpec
  if (!image || !pool.status?.updatedMachineCount) return undefined
  if (!registryHosts || isInRegistry(image, registryHosts)) return undefined
  const buildsOfRendered = builds.filter(
    ({ spec }) => spec.machineOSConfig?.name === config.metadata.name && spec.machineConfig?.name === rendered,
  )
  return buildsOfRendered.some(hasSucceeded) ? image : undefined
}

const REGISTRY_NAMESPACE = 'openshift-image-registry'
const NO_LAYERING = 'no layered image is served'

export const OS_CONFIGS: ApiResource<MachineOSConfig> = {
  apiVersion: API_VERSION,
  kind: 'MachineOSConfig',
  read: checkedBy(machineOSConfig),
  optional: NO_LAYERING,
}

const OS_BUILDS: ApiResource<MachineOSBuild> = {
  ...OS_CONFIGS,
  kind: 'MachineOSBuild',
  read: checkedBy(machineOSBuild),
}

const IN_REGISTRY = {
  namespace: REGISTRY_NAMESPACE,
  isOnEveryCluster: true,
  optional: `the registry hosts are unknown, so ${NO_LAYERING}`,
}
const SERVICES = { ...IN_REGISTRY, apiVersion: 'v1', kind: 'Service', read: checkedBy(service) }
const ROUTES = { ...IN_REGISTRY, apiVersion: 'route.openshift.io/v1', kind: 'Route', read: checkedBy(route) }

/** The stock role cannot watch these. A new image must not be judged by an earlier poll. */
async function readRegistryHosts(objects: Objects, images: string[]): Promise<string[] | undefined> {
  const pollKey = images.join()
  const services = await objects.list({ ...SERVICES, pollKey })
  const routes = await objects.list({ ...ROUTES, pollKey })
  const isUnknown = ({ errors, gap }: Listed<unknown>): boolean =>
    errors.length > 0 || (gap !== undefined && gap.cause !== 'stale')
  if ([services, routes].some(isUnknown)) return undefined
  const serviceHosts = services.items.flatMap(({ metadata, spec }) => {
    const names = [
      `${metadata.name}.${REGISTRY_NAMESPACE}.svc`,
      `${metadata.name}.${REGISTRY_NAMESPACE}.svc.cluster.local`,
    ]
    return names.flatMap((name) => [name, ...(spec?.ports ?? []).map(({ port }) => `${name}:${port}`)])
  })
  return [...serviceHosts, ...routes.items.flatMap(({ spec }) => spec?.host ?? [])]
}

export async function readLayering(objects: Objects): Promise<Layering> {
  const configs = needed(await objects.list(OS_CONFIGS)).items
  const builds = needed(await objects.list(OS_BUILDS)).items
  const images = configs.flatMap(({ status }) => status?.currentImagePullSpec || [])
  return { configs, builds, registryHosts: images.length > 0 ? await readRegistryHosts(objects, images) : undefined }
}

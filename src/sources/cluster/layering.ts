import type { MachineOSBuild, MachineOSConfig, Pool } from '../../../schemas/kubernetes.js'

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

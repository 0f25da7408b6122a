import type { Logger } from 'pino'
import { route, service } from '../../../schemas/kubernetes.js'
import { causeOf } from '../../core/errors.js'
import { canonical } from '../../core/json.js'
import { hasStatus, type Api, type ApiObject } from '../../kubernetes/api.js'

const NAMESPACE = 'openshift-image-registry'

function serviceHosts(object: ApiObject): string[] {
  const { metadata, spec } = service.parse(canonical(object))
  const names = [`${metadata.name}.${NAMESPACE}.svc`, `${metadata.name}.${NAMESPACE}.svc.cluster.local`]
  return names.flatMap((name) => [name, ...(spec?.ports ?? []).map(({ port }) => `${name}:${port}`)])
}

const routeHosts = (object: ApiObject): string[] => [route.parse(canonical(object)).spec?.host ?? []].flat()

/** The hosts of the cluster's own image registry. They are polled, since the stock role cannot watch them. */
export class RegistryHosts {
  hosts: string[] | undefined
  /** Set when the next snapshot must not rely on an earlier poll. */
  isDue = false
  #denied = false
  #logged = false

  constructor(
    private readonly api: Api,
    private readonly log: Logger,
    private readonly signal: AbortSignal,
  ) {}

  async poll(): Promise<void> {
    const { signal } = this
    this.isDue = false
    try {
      const lists = await Promise.all([
        this.api.list(`/api/v1/namespaces/${NAMESPACE}/services`, serviceHosts, { signal }),
        this.api.list(`/apis/route.openshift.io/v1/namespaces/${NAMESPACE}/routes`, routeHosts, { signal }),
      ])
      this.hosts = lists.flatMap(({ items }) => [...items.values()].flat())
      this.#denied = this.#logged = false
    } catch (error) {
      if (signal.aborted) return
      // What was last known stands while the API is down, and through the one denial of a starting API server.
      const denied = hasStatus(error, 403, 404)
      if (denied && this.#denied) this.hosts = undefined
      this.#denied = denied
      if (this.hosts || this.#logged) return
      this.log.warn(
        { cause: causeOf(error) },
        'doing without: the registry hosts are unknown, so no layered image is served',
      )
      this.#logged = true
    }
  }
}

import type { Logger } from 'pino'
import type { Api, ApiObject } from './api.js'
import { pathOf } from './cluster-objects.js'
import { Mirror } from './mirror.js'

/** One object that this process reads often and also writes. A watch tells when it must be fetched again. */
export class WatchedObject {
  readonly #path: string
  #versions: Mirror<string> | undefined
  #last: ApiObject | undefined

  constructor(
    private readonly api: Api,
    private readonly resource: { apiVersion: string; kind: string; namespace?: string; name: string },
  ) {
    this.#path = pathOf(resource, resource.name)
  }

  /** Returns a function that ends the watch. */
  watch(log: Logger): () => void {
    const { kind, name } = this.resource
    const collection = {
      path: pathOf(this.resource),
      query: { fieldSelector: `metadata.name=${name}` },
      project: ({ metadata }: ApiObject) => metadata.resourceVersion,
      metadataOnly: true,
      optional: `${kind} ${name} is read every few seconds, because it cannot be watched`,
    }
    this.#versions = new Mirror(this.api, collection, () => undefined, log)
    return () => {
      this.#versions?.close()
      this.#versions = undefined
    }
  }

  /** Undefined if there is none. It is the same object for as long as nothing changes. */
  async get(): Promise<ApiObject | undefined> {
    const { items, outage, denial } = this.#versions ?? {}
    const isCurrent =
      items && !outage && !denial && items.get(this.resource.name) === this.#last?.metadata.resourceVersion
    if (!isCurrent) this.#last = await this.api.find(this.#path)
    return this.#last
  }

  /** It fails with 409 if someone else has written since `body` was read. */
  async put(body: object, subresource = ''): Promise<ApiObject> {
    this.#last = undefined
    this.#last = await this.api.call<ApiObject>('PUT', `${this.#path}${subresource}`, { body })
    return this.#last
  }
}

import { randomUUID } from 'node:crypto'
import { hostname } from 'node:os'
import { isDeepStrictEqual } from 'node:util'
import type { Logger } from 'pino'
import * as z from 'zod'
import { GROUP, OPERATOR_NAMESPACE, USAGE_CONFIG_MAP } from '../../schemas/kubernetes.js'
import { causeOf, UserError } from '../core/errors.js'
import { type Api, type ApiObject, hasStatus } from '../kubernetes/api.js'
import { WatchedObject } from '../kubernetes/watched-object.js'
import type { Report } from '../report/report.js'
import type { Monitor } from './monitor.js'

const NAME = 'machine-config-server'
const RESOURCE = { apiVersion: 'config.openshift.io/v1', kind: 'ClusterOperator', name: NAME }
const WRITER = `${GROUP}/writer`
const RENEWED = `${GROUP}/writer-renewed`
const RENEW_MS = 30_000
const EXPIRE_MS = 75_000
const FRACTION = /\.\d+/

const PROGRESSING = {
  type: 'Progressing',
  status: 'False',
  reason: 'AsExpected',
  message: 'the server has nothing to roll out',
}

/** What must-gather collects for this operator. `observe` has a namespace of its own. */
const RELATED_OBJECTS = [
  { group: '', resource: 'namespaces', name: OPERATOR_NAMESPACE },
  { group: '', resource: 'namespaces', name: 'openshift-machine-config-observer' },
  { group: '', resource: 'configmaps', namespace: OPERATOR_NAMESPACE, name: USAGE_CONFIG_MAP },
  { group: GROUP, resource: 'machineconfigpools', name: '' },
  { group: GROUP, resource: 'machineconfigs', name: '' },
]

const published = z.object({
  metadata: z.object({ annotations: z.record(z.string(), z.string()).default({}) }),
  status: z
    .object({
      conditions: z
        .array(
          z.object({
            type: z.string(),
            status: z.string(),
            reason: z.string().optional(),
            message: z.string().optional(),
            lastTransitionTime: z.string(),
          }),
        )
        .default([]),
      versions: z.array(z.object({ name: z.string(), version: z.string() })).default([]),
      relatedObjects: z.array(z.unknown()).default([]),
    })
    .prefault({}),
})

const withAnnotations = (object: ApiObject, annotations: Record<string, string | undefined>): object => ({
  ...object,
  metadata: { ...object.metadata, annotations: { ...published.parse(object).metadata.annotations, ...annotations } },
})

/**
 * Publishes the report's conditions as a ClusterOperator. Replicas may disagree, as they do in the middle of an update,
 * so only the one that holds the lease in the object's annotations writes.
 */
export class ClusterOperatorPublisher {
  readonly #identity = `${hostname()}_${randomUUID().slice(0, 8)}`
  readonly #object: WatchedObject
  readonly #stopWatching: () => void
  #problem: string | undefined
  #resigned = false

  constructor(
    api: Api,
    private readonly monitor: Pick<Monitor, 'currentReport' | 'version'>,
    private readonly log: Logger,
  ) {
    this.#object = new WatchedObject(api, RESOURCE)
    this.#stopWatching = this.#object.watch(log)
  }

  async publish(): Promise<void> {
    try {
      const object = await this.#lease()
      if (object) await this.#writeStatus(object, await this.monitor.currentReport())
      this.#problem = undefined
    } catch (error) {
      // A conflict only means that another replica was quicker.
      if (hasStatus(error, 409) || causeOf(error) === this.#problem) return
      this.#problem = causeOf(error)
      this.log.warn({ cause: this.#problem }, 'cannot publish the ClusterOperator; retrying')
    }
  }

  /** Lets another replica take over at once. If this fails, the lease runs out by itself. */
  async resign(): Promise<void> {
    this.#resigned = true
    this.#stopWatching()
    const object = await this.#object.get().catch(() => undefined)
    if (!object || published.safeParse(object).data?.metadata.annotations[WRITER] !== this.#identity) return
    await this.#object
      .put(withAnnotations(object, { [WRITER]: undefined, [RENEWED]: undefined }))
      .catch(() => undefined)
  }

  /** The object, if this replica may write it. */
  async #lease(): Promise<ApiObject | undefined> {
    const claim = { [WRITER]: this.#identity, [RENEWED]: new Date().toISOString() }
    const object = await this.#object.get()
    if (this.#resigned) return undefined
    if (!object) throw new UserError('it does not exist, so no upgrade is blocked; apply this install again')
    const { annotations } = published.parse(object).metadata
    // A claim from the future was made by a wrong clock, and must run out too.
    const age = Math.abs(Date.now() - Date.parse(annotations[RENEWED] ?? ''))
    const isOurs = annotations[WRITER] === this.#identity
    if (age < (isOurs ? RENEW_MS : EXPIRE_MS)) return isOurs ? object : undefined
    return this.#object.put(withAnnotations(object, claim))
  }

  async #writeStatus(object: ApiObject, report: Report): Promise<void> {
    const before = published.parse(object).status
    const now = new Date().toISOString().replace(FRACTION, '')
    const conditions = [...report.conditions, PROGRESSING].map((condition) => {
      const earlier = before.conditions.find(
        ({ type, status }) => type === condition.type && status === condition.status,
      )
      return { ...condition, lastTransitionTime: earlier?.lastTransitionTime ?? now }
    })
    const { version } = this.monitor
    const status = {
      conditions,
      versions: version ? [{ name: 'operator', version }] : [],
      relatedObjects: RELATED_OBJECTS,
    }
    if (isDeepStrictEqual(status, before)) return
    await this.#object.put({ ...object, status }, '/status')
  }
}

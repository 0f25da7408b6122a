import type { Logger } from 'pino'
import { MACHINE_API_NAMESPACE } from '../../schemas/kubernetes.js'
import { causeOf } from '../core/errors.js'
import { every } from '../core/every.js'
import { hasStatus, type Api } from '../kubernetes/api.js'
import { Mirror } from '../kubernetes/mirror.js'
import {
  isSpec2Pointer,
  pointerIn,
  secretToRead,
  toMachineSet,
  withPointers,
  type MachineSetFacts,
  type MachineSets,
  type Pointer,
} from './machine-sets.js'

const MACHINE_SETS = `/apis/machine.openshift.io/v1beta1/namespaces/${MACHINE_API_NAMESPACE}/machinesets`
const SECRETS = `/api/v1/namespaces/${MACHINE_API_NAMESPACE}/secrets`
const SECRET_POLL_MS = 5000
const NOT_READ_YET: Pointer = { unknown: 'its Secret has not been read yet' }

export interface MachineSetWatch {
  /** Undefined until the first attempt to read them and their Secrets has ended. */
  machineSets: () => MachineSets | undefined
  close: () => void
}

/** The namespace also holds cloud credentials, so Secrets are never listed: each is polled by its name. */
class MachineSetFollower implements MachineSetWatch {
  readonly #closing = new AbortController()
  readonly #mirror: Mirror<MachineSetFacts>
  readonly #stopPolling: () => void
  /** By the Secret's name. Undefined before the first Secrets have been read. */
  #pointers: Map<string, Pointer> | undefined
  #reading = Promise.resolve()

  constructor(
    private readonly api: Api,
    log: Logger,
    pollMs: number,
  ) {
    const resource = { path: MACHINE_SETS, project: toMachineSet, optional: 'MachineSets are not checked' }
    this.#mirror = new Mirror(api, resource, () => void this.#readSecrets('unread'), log)
    this.#stopPolling = every(pollMs, () => this.#readSecrets('all'))
  }

  readonly machineSets = (): MachineSets | undefined => {
    const { absence, absenceStatus, items, outage, values } = this.#mirror
    // A cluster without the Machine API has no MachineSets.
    if (absenceStatus === 404) return { machineSets: [] }
    if (absence) return { unknown: absence }
    if (!items) return outage && { unknown: outage.cause }
    const pointers = this.#pointers
    return pointers && withPointers(values, (name) => pointers.get(name) ?? NOT_READ_YET)
  }

  readonly close = (): void => {
    this.#stopPolling()
    this.#mirror.close()
    this.#closing.abort()
  }

  #readSecrets(which: 'all' | 'unread'): Promise<void> {
    this.#reading = this.#reading.then(async () => {
      if (!this.#mirror.items) return
      const pointers = new Map<string, Pointer>()
      for (const name of new Set(this.#mirror.values.flatMap((facts) => secretToRead(facts) ?? []))) {
        const known = this.#pointers?.get(name)
        pointers.set(name, known && which === 'unread' ? known : await this.#readPointer(name, known))
      }
      this.#pointers = pointers
    })
    return this.#reading
  }

  async #readPointer(name: string, known: Pointer | undefined): Promise<Pointer> {
    try {
      const secret = await this.api.find(`${SECRETS}/${encodeURIComponent(name)}`, { signal: this.#closing.signal })
      return secret ? pointerIn(secret) : { unknown: 'its Secret does not exist' }
    } catch (error) {
      // A fault must not lift a blocker.
      if (known && isSpec2Pointer(known)) return known
      if (hasStatus(error, 403)) return { unknown: 'the role may not read its Secret', forbidden: true }
      return { unknown: `its Secret cannot be read: ${causeOf(error)}` }
    }
  }
}

export const watchMachineSets = (api: Api, log: Logger, pollMs = SECRET_POLL_MS): MachineSetWatch =>
  new MachineSetFollower(api, log, pollMs)

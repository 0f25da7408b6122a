import type { Logger } from 'pino'
import type { Api } from '../../kubernetes/api.js'
import { Mirror } from '../../kubernetes/mirror.js'
import type { StockNews } from '../coverage.js'
import type { Doubt } from '../usage.js'
import type { LogListener } from './counter.js'
import { cannotListPods, logNotRead, NO_SERVER, PODS_NOT_LISTED } from './doubts.js'
import { FOLLOW_TIMING, type FollowTiming, LogFollower } from './follower.js'
import { StockLogs } from './logs.js'
import { logOfPod, SERVER_PODS, type ServerPod, stockPodsAmong, toServerPod } from './pods.js'

export interface StockWatchOptions extends LogListener {
  /** Whether this process answers requests itself. */
  servesConfigs: boolean
  timing?: FollowTiming
}

/** Follows the stock server's pods and their logs. */
export class StockWatch {
  readonly logs: StockLogs
  readonly #pods: Mirror<ServerPod | undefined>
  readonly #followers = new Map<string, LogFollower>()
  readonly #draining = new Set<LogFollower>()
  #state: 'waiting' | 'reading' | 'closed' = 'waiting'

  constructor(
    private readonly api: Api,
    private readonly options: StockWatchOptions,
    private readonly log: Logger,
  ) {
    this.logs = new StockLogs(options)
    const resource = { ...SERVER_PODS, project: toServerPod, optional: "use is Unknown without the stock server's log" }
    this.#pods = new Mirror(api, resource, () => this.#update(), log)
  }

  /** Whether the first attempt to list the pods has ended. */
  get hasListed(): boolean {
    return this.#pods.items !== undefined || this.#pods.outage !== undefined
  }

  /** Why some server's requests cannot be seen at present, if there is a reason. */
  get doubt(): Doubt | undefined {
    const cause = this.#pods.denial?.message ?? this.#pods.outage?.cause
    if (cause !== undefined) return cannotListPods(cause)
    if (!this.#pods.items) return PODS_NOT_LISTED
    const pods = this.#serverPods
    if (pods.length === 0 && !this.options.servesConfigs) return NO_SERVER
    const doubts = stockPodsAmong(pods).map(({ uid, name }) => {
      const follower = this.#followers.get(uid)
      return follower ? follower.doubt : logNotRead(name)
    })
    return doubts.find((doubt) => doubt !== undefined)
  }

  get news(): StockNews {
    return { ...this.logs.news, seesAll: this.doubt === undefined }
  }

  /** Call when the pools and the record are loaded. */
  startReading(): void {
    if (this.#state !== 'waiting') return
    this.#state = 'reading'
    this.#update()
  }

  close(): void {
    this.#state = 'closed'
    this.#pods.close()
    for (const follower of [...this.#followers.values(), ...this.#draining]) follower.close()
  }

  get #serverPods(): ServerPod[] {
    return this.#pods.values.filter((pod) => pod !== undefined)
  }

  #update(): void {
    const isListed = this.#pods.items !== undefined && this.#pods.denial === undefined
    this.logs.setPods(isListed ? this.#serverPods : undefined)
    if (!isListed || this.#state !== 'reading') return
    const pods = stockPodsAmong(this.#serverPods)
    for (const pod of pods) this.#follow(pod)
    for (const [uid, follower] of this.#followers) {
      if (!pods.some((pod) => pod.uid === uid)) void this.#drain(follower)
    }
  }

  #follow(pod: ServerPod): void {
    const known = this.#followers.get(pod.uid)
    if (known) {
      known.pod = pod
      return
    }
    const { api, log, options } = this
    const timing = options.timing ?? FOLLOW_TIMING
    this.#followers.set(pod.uid, new LogFollower(pod, this.logs.readerOf(pod), logOfPod(api, pod), log, timing))
  }

  async #drain(follower: LogFollower): Promise<void> {
    this.#followers.delete(follower.pod.uid)
    this.#draining.add(follower)
    await follower.drain()
    this.#draining.delete(follower)
    this.logs.finish(follower.pod)
  }
}

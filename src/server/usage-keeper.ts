import type { Logger } from 'pino'
import type { Renderer } from '../render/renderer.js'
import type { LoggedRequest } from '../usage/stock/counter.js'
import { StockWatch } from '../usage/stock/watch.js'
import { UsageTracker } from '../usage/tracker.js'
import { type ServerOptions, servesConfigs } from './options.js'

/** Keeps the usage record, and in a cluster adds the stock server's logs to it. */
export class UsageKeeper {
  readonly tracker: UsageTracker
  readonly #stock: StockWatch | undefined
  readonly #syncEveryMs: number
  #syncsAt = 0

  constructor(
    options: ServerOptions,
    private readonly renderer: Renderer,
    onRequest: (request: LoggedRequest) => void,
    log: Logger,
  ) {
    const { api, usageStore } = options
    const isPool = (name: string): boolean => renderer.poolNames.has(name)
    this.#stock = api && new StockWatch(api, { isPool, onRequest, servesConfigs: servesConfigs(options) }, log)
    this.#syncEveryMs = usageStore?.syncEveryMs ?? Infinity
    this.tracker = new UsageTracker(usageStore, log, this.#stock)
  }

  /** Call it often. It does what is due. */
  async work(): Promise<void> {
    const stock = this.#stock
    // How a record is continued depends on whether there are stock pods.
    if (stock && !stock.hasListed) return
    if (performance.now() >= this.#syncsAt) {
      await this.tracker.sync()
      this.#syncsAt = performance.now() + this.#syncEveryMs
    }
    // The record tells where to read on, and the pools tell which requests could be served.
    if (this.renderer.snapshot) stock?.startReading()
  }

  /** Writes what is still unwritten. */
  close(): Promise<void> {
    this.#stock?.close()
    return this.tracker.close()
  }
}

import { Gauge, type Registry } from 'prom-client'

/** When something last happened, by labels. The alerts fire for an hour from that time. */
export class LastEventGauge {
  readonly #events = new Map<string, { labels: string[]; time: number }>()

  constructor(registry: Registry, name: string, help: string, labelNames: string[]) {
    const gauge: Gauge = new Gauge({ name, help, labelNames, registers: [registry], collect: () => this.#show(gauge) })
  }

  /** `time` is in milliseconds. Events that are read from logs come in any order, so the latest is kept. */
  note(labels: string[], time = Date.now()): void {
    const key = labels.join(' ')
    this.#events.set(key, { labels, time: Math.max(time, this.#events.get(key)?.time ?? 0) })
  }

  #show(gauge: Gauge): void {
    for (const event of this.#events.values()) {
      // A time from a clock that was ahead would keep an alert firing until that time has come.
      event.time = Math.min(event.time, Date.now())
      gauge.labels(...event.labels).set(event.time / 1000)
    }
  }
}

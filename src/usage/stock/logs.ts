import type { LogProgress, UsageRecord } from '../../../schemas/usage.js'
import type { StockNews } from '../coverage.js'
import type { Counts } from '../tally.js'
import { LogCounter, type LogListener } from './counter.js'
import { LogReader } from './log-reader.js'
import { type ServerPod, stockPodsAmong } from './pods.js'

interface PodLog {
  pod: ServerPod
  reader: LogReader
  /** Set once its pod is gone and nothing more will be read. */
  isFinished: boolean
}

/** What this process has read of the stock pods' logs, kept in step with the record. */
export class StockLogs {
  readonly #logs = new Map<string, PodLog>()
  #pods: ServerPod[] | undefined
  #stored = new Map<string, LogProgress>()

  constructor(private readonly listener: LogListener) {}

  get stockServerRuns(): boolean | undefined {
    return this.#pods && stockPodsAmong(this.#pods).length > 0
  }

  get counts(): Counts[] {
    return [...this.#logs.values()].map(({ reader }) => reader.counter.counts)
  }

  get news(): Omit<StockNews, 'seesAll'> {
    const logs = [...this.#logs.values()].map(({ pod, reader }) => ({
      uid: pod.uid,
      pod: pod.name,
      node: pod.node,
      progress: { ...reader.counter.progress },
    }))
    const current = this.#pods && stockPodsAmong(this.#pods).map(({ uid }) => uid)
    return { current, hasOtherPods: current?.length !== this.#pods?.length, logs }
  }

  /** The server pods that exist, or undefined while that is not known. */
  setPods(pods: ServerPod[] | undefined): void {
    this.#pods = pods
    for (const pod of stockPodsAmong(pods ?? [])) this.readerOf(pod)
  }

  readerOf(pod: ServerPod): LogReader {
    const known = this.#logs.get(pod.uid)
    if (known) return known.reader
    const reader = new LogReader(new LogCounter(pod.name, this.#stored.get(pod.uid), this.listener))
    this.#logs.set(pod.uid, { pod, reader, isFinished: false })
    return reader
  }

  /** The log is forgotten after the next write. */
  finish({ uid }: ServerPod): void {
    const log = this.#logs.get(uid)
    if (log) log.isFinished = true
  }

  /** Call with the record as it is stored, before anything is added to it. */
  resumeFrom({ stock }: UsageRecord): void {
    this.#stored = new Map(stock?.logs.map(({ uid, progress }) => [uid, progress]))
    for (const [uid, { reader }] of this.#logs) {
      const hasMoved = reader.counter.resumeFrom(this.#stored.get(uid))
      if (hasMoved) reader.interrupt()
    }
  }

  /** Call as a write begins, and call the result if it succeeds. */
  beginWrite(): () => void {
    const logs = [...this.#logs.values()]
    const writes = logs.map(({ reader }) => reader.counter.beginWrite())
    const finished = logs.filter(({ isFinished }) => isFinished)
    return () => {
      for (const succeeded of writes) succeeded()
      for (const { pod } of finished) this.#logs.delete(pod.uid)
    }
  }
}

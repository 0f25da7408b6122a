// The stock server's log, and how a kubelet keeps and serves it.
import { EventEmitter, on } from 'node:events'
import { OLD_NODE } from './server.js'

export const DAY = 86_400_000

const klog = (file, text) => `I1225 11:47:58.636930       1 ${file}] ${text}`

export const START_LINE = klog('start.go:44', 'Version: v4.20.0 (0123abc)')

export function requestLine(headers = OLD_NODE, pool = 'worker', peer = '192.0.2.7:37522') {
  const [agent, accept] = [headers['user-agent'], headers.accept].map((value) => JSON.stringify(value ?? ''))
  const text = `Pool "${pool}" requested by address:"${peer}" User-Agent:${agent} Accept-Header: ${accept}`
  return klog('api.go:126', text)
}

export const failureLine = (text) => klog('api.go:145', text).replace('I', 'E')

export const handshakeLine = (address, error) =>
  `2026/12/25 11:47:58 http: TLS handshake error from ${address}:41234: ${error}`

const timestampOf = (time) => new Date(time).toISOString().replace('Z', '000000+00:00')

/** The logs of one pod's containers. */
export class ContainerLogs {
  current = []
  previous = undefined
  restarts = 0
  /** Set it to end each answer after this many lines, as a broken connection does. */
  cutAfter = undefined
  #isRunning = true
  #events = new EventEmitter().setMaxListeners(0)

  constructor(startedAt = Date.now()) {
    this.write(START_LINE, startedAt)
  }

  write(text, time = Date.now()) {
    const line = { time, text: `${timestampOf(time)} ${text}\n` }
    this.current.push(line)
    this.#events.emit('line', line)
  }

  rotate() {
    this.current = []
  }

  stop() {
    this.#isRunning = false
    this.#events.emit('line', undefined)
  }

  restart(time = Date.now()) {
    this.stop()
    this.previous = this.current
    this.current = []
    this.restarts++
    this.#isRunning = true
    this.write(START_LINE, time)
  }

  /** A reboot takes the log of the last container with it. */
  reboot(time = Date.now()) {
    this.restart(time)
    this.previous = undefined
  }

  /** The text that a kubelet sends, in pieces. */
  async *read({ container, since, follow, lastLineOnly, signal }) {
    const lines = this[container]
    if (!lines) return yield 'unable to retrieve container logs'
    const sinceSecond = since ? Math.floor(Date.parse(since) / 1000) * 1000 : -Infinity
    const later = follow && this.#isRunning ? on(this.#events, 'line', { signal }) : []
    const wanted = lines
      .slice(lastLineOnly ? -1 : 0)
      .filter(({ time }) => time >= sinceSecond)
      .map(({ text }) => text)
    if (this.cutAfter !== undefined) return yield wanted.slice(0, this.cutAfter).join('')
    while (wanted.length > 0) yield wanted.splice(0, 200).join('')
    for await (const [line] of later) {
      if (!line) return
      if (line.time >= sinceSecond) yield line.text
    }
  }
}

import { LRUCache } from 'lru-cache'
import semver from 'semver'
import type { Outcome } from '../../../schemas/machine-table.js'
import { type Spec, SPECS } from '../../../schemas/spec.js'
import { readsOnlySpec3 } from '../../core/user-agent.js'
import { clipped } from '../../core/wording.js'

// What one line of the stock server's log means.

/** The spec that the stock server chooses for a request. */
interface StockChoice {
  /** Undefined if it refuses the version that was named. */
  spec: Spec | undefined
  negotiation: 'accept' | 'default'
  isSpec2: boolean
}

export interface StockRequest extends StockChoice {
  /** As the client wrote it. */
  pool: string
  address: string
  agent: string
}

/** `start` is logged as the server starts. `unknown` may be a request, in a form that this release cannot read. */
export type StockLine =
  | { kind: 'request'; request: StockRequest }
  | StockFailure
  | { kind: 'certificate-rejected'; address: string }
  | { kind: 'start' | 'unknown' | 'other' }

/** It names no address, so it belongs to a request shortly before it. */
export interface StockFailure {
  kind: 'failure'
  pool: string | undefined
  outcome: Outcome
  cause: string
}

const KLOG_PREFIX = String.raw`^[IWEF]\d{4} [\d:.]+ +\d+ [^ \]]+\] `
const QUOTED = String.raw`"([^"\\]*(?:\\.[^"\\]*)*)"`
/** Until mid-2024 the pool had no quotes. */
const REQUEST = new RegExp(
  `${KLOG_PREFIX}Pool (?:${QUOTED}|([^"]*)) requested by ` +
    `address:${QUOTED} User-Agent:${QUOTED} Accept-Header: ${QUOTED}`,
)
const START = new RegExp(`${KLOG_PREFIX}(?:Version: |Launching server )`)
/** A line of JSON comes from this server, when its image has been put into the stock DaemonSet. */
const MAYBE_REQUEST = /^\{|requested by/
/** Older releases print the request without the names of its fields. */
const FAILED = new RegExp(
  String.raw`${KLOG_PREFIX}(?:couldn't|failed to) (get|convert|marshal|write) (?:config for req: )?` +
    String.raw`\{(?:machineConfigPool:)?(\S*) [^}]*\}(?:, error| config| response): (.*)`,
)
const UNSUPPORTED = new RegExp(`${KLOG_PREFIX}unsupported Ignition version in Accept header`)
/** A health check ends in EOF or a reset. Some clients send their alert unencrypted, which reads as a bad record. */
const CERTIFICATE_REJECTED = new RegExp(
  String.raw`(?:${KLOG_PREFIX}|^[\d/]+ [\d:.]+ |^)http: TLS handshake error from (\S+): ` +
    '(?:remote error: tls: .*certificate|local error: tls: bad record MAC)',
)
/** What follows may quote the config. */
const PARSER_REPORT = /\W*Report:.*/

const GO_ESCAPE = /\\(x[\da-f]{2}|u[\da-f]{4}|U00(?:0[\da-f]|10)[\da-f]{4}|.)/g
const GO_CONTROLS: Record<string, string> = { a: '\x07', b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' }
const ADDRESS_AND_PORT = /^\[?(.*?)\]?:\d+$/
const IGNITION_SUBTYPE = '/vnd.coreos.ignition+json'

function unescapeOne(_escape: string, code: string): string {
  if (code.length === 1) return GO_CONTROLS[code] ?? code
  return String.fromCodePoint(Number.parseInt(code.slice(1), 16))
}

/** Undoes Go's %q. */
const unquote = (text: string): string => (text.includes('\\') ? text.replace(GO_ESCAPE, unescapeOne) : text)

const valuesOf = (parameters: string[], name: string): string[] =>
  parameters
    .filter((parameter) => parameter.startsWith(`${name}=`))
    .map((parameter) => parameter.slice(name.length + 1))

/** The stock server takes the Ignition entry with the highest q, and only a version that is written in full. */
function versionNamedIn(accept: string): semver.SemVer | undefined {
  const named = accept.split(',').flatMap((entry) => {
    const [type = '', ...parameters] = entry.split(';').map((part) => part.trim())
    const versions = valuesOf(parameters, 'version').filter((text) => !text.startsWith('v'))
    const version = versions.map((text) => semver.parse(text)).find((parsed) => parsed !== null)
    const quality = valuesOf(parameters, 'q').map(Number).find(Number.isFinite) ?? 1
    return type.endsWith(IGNITION_SUBTYPE) && version ? [{ version, quality }] : []
  })
  return named.sort((a, b) => b.quality - a.quality)[0]?.version
}

function choose(accept: string): StockChoice {
  const version = versionNamedIn(accept)
  if (!version) return { spec: '2.2.0', negotiation: 'default', isSpec2: true }
  const { major, minor } = version
  // Of spec 2 it serves only 2.2.
  if (major === 2) return { spec: minor >= 2 ? '2.2.0' : undefined, negotiation: 'accept', isSpec2: true }
  const spec = SPECS.findLast((known) => semver.major(known) === major && semver.minor(known) <= minor)
  return { spec, negotiation: 'accept', isSpec2: false }
}

/** By the Accept header as it is quoted. A log has many requests, and few different headers. */
const choices = new LRUCache<string, StockChoice>({ max: 50, memoMethod: (accept) => choose(unquote(accept)) })

function choiceFor(quotedAccept: string, agent: string): StockChoice {
  const choice = choices.memo(quotedAccept)
  const isMistaken = choice.isSpec2 && choice.negotiation === 'accept' && readsOnlySpec3(agent)
  return isMistaken ? { spec: '3.0.0', negotiation: 'accept', isSpec2: false } : choice
}

const addressIn = (peer: string): string => ADDRESS_AND_PORT.exec(peer)?.[1] ?? peer

function readOtherLine(text: string): StockLine {
  if (START.test(text)) return { kind: 'start' }
  const [, peer] = CERTIFICATE_REJECTED.exec(text) ?? []
  if (peer) return { kind: 'certificate-rejected', address: addressIn(peer) }
  const [, step, pool, error = ''] = FAILED.exec(text) ?? []
  if (step) {
    const cause = `the stock server could not ${step} its config: ${clipped(error.replace(PARSER_REPORT, ''))}`
    return { kind: 'failure', pool, outcome: step === 'write' ? 'cut' : 'waiting', cause }
  }
  if (UNSUPPORTED.test(text)) {
    return { kind: 'failure', pool, outcome: 'refused', cause: 'the stock server does not serve its spec' }
  }
  return { kind: MAYBE_REQUEST.test(text) ? 'unknown' : 'other' }
}

export function readStockLine(text: string): StockLine {
  const match = REQUEST.exec(text)
  if (!match) return readOtherLine(text)
  const [, quotedPool, barePool = '', peer = '', quotedAgent = '', accept = ''] = match
  const agent = unquote(quotedAgent)
  const { spec, negotiation, isSpec2 } = choiceFor(accept, agent)
  const pool = quotedPool === undefined ? barePool : unquote(quotedPool)
  return { kind: 'request', request: { pool, address: addressIn(peer), agent, spec, negotiation, isSpec2 } }
}

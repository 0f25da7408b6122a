// Does what Ignition would do with a pointer config, up to the point where it would change the machine.
import { X509Certificate } from 'node:crypto'
import { lookup } from 'node:dns/promises'
import { once } from 'node:events'
import { get, type IncomingMessage, STATUS_CODES } from 'node:http'
import { connect, isIP, type Socket } from 'node:net'
import { unescape } from 'node:querystring'
import { connect as connectTls, type DetailedPeerCertificate, type TLSSocket } from 'node:tls'
import type { Resource } from '../../schemas/ignition-shared.js'
import type { ReadableSpec, Spec } from '../../schemas/spec.js'
import { causeOf, codeOf, valueOrThrow } from '../core/errors.js'
import { describeSome, isError } from '../core/finding.js'
import { parseObject } from '../core/json.js'
import { LIMITS } from '../core/limits.js'
import { PROBE_AGENT } from '../core/user-agent.js'
import { isOlder, sameMajor } from '../core/versions.js'
import { minuteOf, plural, some } from '../core/wording.js'
import { readContents } from '../files/read.js'
import { type Config, isBlank, specOf } from '../ignition/config.js'
import { parse } from '../ignition/index.js'
import { isDataUrl } from '../ignition/inline.js'
import { decodedBytes } from '../machineconfig/translate.js'
import {
  authoritiesIn,
  certificatesIn,
  hostOf,
  isUsableAuthority,
  NOT_PEM,
  POOL_IN_PATH,
  referencesOf,
} from './read.js'
import { trustOf } from './trust.js'

export interface ProbeStep {
  step: 'read' | 'resolve' | 'connect' | 'verify' | 'fetch' | 'validate'
  ok: boolean
  detail: string
  remedy?: string
}

/** As long as Ignition waits for the headers of an answer. */
const SILENCE_MS = 10_000
const MOST_REDIRECTS = 10
const REDIRECTS = [301, 302, 303, 307, 308]
const SUCCESSES = [200, 204]
const LONGEST_CAUSE = 500

class Stopped extends Error {
  constructor(readonly failure: ProbeStep) {
    super(failure.detail)
  }
}

function stop(step: ProbeStep['step'], detail: string, remedy: string): never {
  throw new Stopped({ step, ok: false, detail, remedy })
}

/** Its credentials, its query and any path but a pool's may hold a token. */
const shownUrl = ({ origin, pathname }: URL): string => origin + (POOL_IN_PATH.test(pathname) ? pathname : '/(hidden)')

function chainOf(socket: TLSSocket): X509Certificate[] {
  const chain = new Set<DetailedPeerCertificate>([socket.getPeerCertificate(true)])
  for (const { issuerCertificate } of chain) if (issuerCertificate) chain.add(issuerCertificate)
  return [...chain].map(({ raw }) => new X509Certificate(raw))
}

/** Our server gives a cause and a remedy with an error. The stock server gives neither. */
function stopAtAnswer(url: URL, status: number, body: Buffer): never {
  const { type, detail, remedy } = parseObject(body) ?? {}
  const isOurs = typeof type === 'string' && type.startsWith('urn:machine-config-server:')
  const ofServer = (text: unknown): string | undefined =>
    isOurs && typeof text === 'string' ? text.slice(0, LONGEST_CAUSE) : undefined
  const effect = status >= 500 ? 'Ignition would wait and try again' : 'the machine would not boot'
  const answered = `${shownUrl(url)} answered ${status} ${STATUS_CODES[status] ?? ''}, so ${effect}`
  return stop(
    'fetch',
    [answered, ofServer(detail)].filter(Boolean).join(': '),
    ofServer(remedy) ?? "Check the pool's name, and read the server's log.",
  )
}

class Probe {
  readonly steps: ProbeStep[] = []
  readonly #authorities: X509Certificate[][] = []

  /** `spec` is the newest that the boot image reads. */
  constructor(private readonly spec: ReadableSpec) {}

  passed(step: ProbeStep['step'], detail: string): void {
    this.steps.push({ step, ok: true, detail })
  }

  /** Fetches and validates every config that this one refers to, and those that they refer to. */
  async follow(config: Config, depth = 0): Promise<void> {
    if (depth > LIMITS.childDepth)
      stop('fetch', `configs refer to each other more than ${LIMITS.childDepth} deep`, 'Remove the loop.')
    for (const entry of authoritiesIn(config)) {
      const bytes = await this.#bytesOf(entry)
      if (!isUsableAuthority(bytes, this.spec)) stop('read', NOT_PEM, 'Write the pointer config again, as with `stub`.')
      this.#authorities.push(certificatesIn(bytes))
    }
    for (const reference of referencesOf(config)) {
      const fetched = validated('validate', await this.#bytesOf(reference), this.spec)
      this.passed('validate', `the config is valid, in spec ${specOf(fetched)}`)
      await this.follow(fetched, depth + 1)
    }
  }

  async #bytesOf(resource: Resource): Promise<Buffer> {
    const { source = '', httpHeaders = [] } = resource
    const headers = Object.fromEntries(httpHeaders.map(({ name, value = '' }) => [name.toLowerCase(), value]))
    const fetched = isDataUrl(source) ? undefined : await this.#download(new URL(source), headers)
    const bytes = decodedBytes([
      fetched ? { ...resource, source: `data:;base64,${fetched.toString('base64')}` } : resource,
    ])
    if (bytes.ok) return bytes.value
    const remedy = 'Correct or remove `verification` and `compression` in the pointer config.'
    return stop('validate', `what was fetched does not fit its entry: ${describeSome(bytes.findings, 1)}`, remedy)
  }

  async #download(url: URL, headers: Record<string, string>, redirects = 0): Promise<Buffer> {
    if (!['http:', 'https:'].includes(url.protocol)) {
      stop(
        'fetch',
        `only http and https can be tried, and not ${url.protocol}`,
        'Boot a machine to try this pointer config.',
      )
    }
    const socket = await this.#open(url)
    const { response, body } = await this.#ask(url, socket, headers).finally(() => socket.destroy())
    const {
      statusCode: status = 0,
      headers: { location },
    } = response
    if (REDIRECTS.includes(status) && location && URL.canParse(location, url.href) && redirects < MOST_REDIRECTS) {
      // Ignition sends none of its headers after a redirect, not even Accept.
      return this.#download(new URL(location, url), { accept: '*/*' }, redirects + 1)
    }
    if (!SUCCESSES.includes(status)) stopAtAnswer(url, status, body)
    this.passed('fetch', `${shownUrl(url)} gave ${plural(body.length, 'byte')} to a client of spec ${this.spec}`)
    return body
  }

  async #open(url: URL): Promise<Socket> {
    const host = hostOf(url)
    const port = Number(url.port || (url.protocol === 'https:' ? 443 : 80))
    const addresses = await lookup(host, { all: true }).catch((error: unknown) =>
      stop(
        'resolve',
        `${host} cannot be resolved: ${causeOf(error)}`,
        "Check the name, and the DNS of the machines' network.",
      ),
    )
    this.passed('resolve', `${host} is ${some(addresses.map(({ address }) => address))}`)
    const socket = connect({ host, port, timeout: SILENCE_MS })
    socket.on('timeout', () => socket.destroy(new Error(`it was silent for ${SILENCE_MS / 1000} seconds`)))
    await once(socket, 'connect').catch((error: unknown) => {
      const remedy =
        "Check the load balancer and the firewall. A cluster blocks this port for its pods, so try from the machines' network."
      stop('connect', `port ${port} of ${host} cannot be reached: ${causeOf(error)}`, remedy)
    })
    this.passed('connect', `port ${port} of ${socket.remoteAddress} is open`)
    return url.protocol === 'https:' ? this.#secure(socket, host) : socket
  }

  /** OpenSSL's rules are not those of Ignition, so the chain is judged here, before anything is sent. */
  async #secure(plain: Socket, host: string): Promise<Socket> {
    const socket = connectTls({
      socket: plain,
      host,
      servername: isIP(host) ? undefined : host,
      rejectUnauthorized: false,
    })
    await once(socket, 'secureConnect').catch((error: unknown) => {
      stop(
        'verify',
        `the TLS handshake failed: ${codeOf(error) ?? causeOf(error)}`,
        'Check that this port is the one for https.',
      )
    })
    const server = { chain: chainOf(socket), authorities: [] }
    const { joinProblem, expiry } = trustOf(
      { spec: this.spec, authorities: this.#authorities },
      host,
      server,
      Date.now(),
    )
    // Ignition trusts the public CAs too.
    if (joinProblem && !socket.authorized) {
      socket.destroy()
      stop('verify', joinProblem.reason, joinProblem.remedy)
    }
    this.passed('verify', `the certificate is trusted for ${host}${expiry ? ` until ${minuteOf(expiry.time)}` : ''}`)
    return socket
  }

  async #ask(
    url: URL,
    socket: Socket,
    given: Record<string, string>,
  ): Promise<{ response: IncomingMessage; body: Buffer }> {
    const accept = `application/vnd.coreos.ignition+json;version=${this.spec}, */*;q=0.1`
    const headers = { accept, 'accept-encoding': 'identity', 'host': url.host, ...given, 'user-agent': PROBE_AGENT }
    const auth = url.username ? unescape(`${url.username}:${url.password}`) : undefined
    try {
      const request = get({ path: url.pathname + url.search, auth, headers, createConnection: () => socket })
      const [response] = (await once(request, 'response')) as [IncomingMessage]
      // From here on, a failure ends the body.
      request.on('error', () => undefined)
      return { response, body: valueOrThrow(await readContents('the answer', response, LIMITS.answerBytes)) }
    } catch (error) {
      return stop('fetch', `${shownUrl(url)} gave no whole answer: ${causeOf(error)}`, "Read the server's log.")
    }
  }
}

function validated(step: 'read' | 'validate', json: Buffer, newest?: ReadableSpec): Config {
  const what = step === 'read' ? 'the pointer config' : 'the config'
  const { config, findings } = parse(json)
  if (!config)
    return stop(step, `${what} is not valid: ${describeSome(findings.filter(isError), 3)}`, `Correct ${what}.`)
  const spec = specOf(config)
  if (!newest || (sameMajor(spec, newest) && !isOlder(newest, spec))) return config
  return stop(
    step,
    `${what} is in spec ${spec}, which a boot image that reads spec ${newest} refuses`,
    'Use a boot image that reads it, and give its spec as --spec.',
  )
}

/** The last step is the one that failed, if one did. Without `imageSpec`, the image reads no more than the pointer. */
export async function probe(json: Buffer, imageSpec?: Spec): Promise<ProbeStep[]> {
  let steps: ProbeStep[] = []
  try {
    const pointer = validated('read', json, imageSpec)
    const own = specOf(pointer)
    // Every RHCOS image of spec 2 asks for 2.2 at least.
    const trial = new Probe(imageSpec ?? (isOlder(own, '2.2.0') ? '2.2.0' : own))
    steps = trial.steps
    if (referencesOf(pointer).length === 0)
      stop('read', 'it refers to no other config, so it is no pointer config', 'Give the user data of a machine.')
    const proxy = isBlank(pointer.ignition.proxy) ? '' : '; its proxy is not used by this probe'
    trial.passed('read', `the pointer config is valid, in spec ${own}${proxy}`)
    await trial.follow(pointer)
    return steps
  } catch (error) {
    if (error instanceof Stopped) return [...steps, error.failure]
    throw error
  }
}

// The kinds of thing that can be compared: manifests, a bare Ignition config, and a running server.
import type { Spec } from '../../schemas/spec.js'
import { FindingsError, UserError } from '../core/errors.js'
import { isError, ok, type Problem, problem, type Result } from '../core/finding.js'
import { parseObject } from '../core/json.js'
import type { Config } from '../ignition/config.js'
import { parse } from '../ignition/index.js'
import { poolInUrl } from '../pointer/write.js'
import type { Host, HostQuery } from '../render/hosts/hosts.js'
import { candidatesFor } from '../render/negotiate.js'
import type { State } from './effect.js'
import type { SideKind } from './machine.js'
import { type ConfigRequest, fetchConfig, type ServerAccess, type ServerAnswer } from './server.js'

export interface Answered {
  kind: SideKind
  /** Undefined if this side has no such pool. */
  config: Config | undefined
  /** A host was asked for that this side does not have, so this is the pool's config alone. */
  lacksHost?: boolean
}

export interface Side {
  /** The pools that it is known to have. A server cannot be asked for its list. */
  pools: string[]
  /** Set for a URL that names a pool, which is then the only one that it gives. */
  onlyPool?: string
  /** Set for a bare Ignition config, which stands for any pool and spec. */
  bareConfig?: Config
  /** Set for manifests. */
  state?: State

  answer: (pool: string, spec: Spec, host?: string) => Promise<Result<Answered, Problem>>
}

/** A host whose config is broken is known too, so that the comparison fails on it. */
const isKnownHost = (found: Result<Host | undefined, Problem>): boolean =>
  found.ok ? found.value !== undefined : found.code !== 'unknown-host'

/** A host that is being added or removed is on one side only. The other side then gives the pool's config alone. */
export function manifestSide(state: State): Side {
  const { catalog } = state
  return {
    pools: [...catalog.poolNames],
    state,

    async answer(pool, spec, host) {
      const queries: HostQuery[] = host === undefined ? [] : [{ name: host }, { mac: host }]
      const query = queries.find((candidate) => isKnownHost(catalog.hosts.find(candidate)))
      const translation = catalog.translation(pool, candidatesFor(spec), query)
      if (!translation.ok && translation.code !== 'unknown-pool') return translation
      return ok({ kind: 'manifests', config: translation.value?.config, lacksHost: host !== undefined && !query })
    },
  }
}

export function ignitionFileSide(config: Config): Side {
  return { pools: [], bareConfig: config, answer: async () => ok({ kind: 'ignition-file', config }) }
}

/** Reads a config as Ignition would, and names `file` in what is wrong with it. */
export function parseIgnition(input: unknown, file: string): Config {
  const { config, findings } = parse(input)
  if (!config) throw new FindingsError(findings.filter(isError).map((found) => ({ ...found, file })))
  return config
}

/** Our server gives a code and a cause with an error. The Go server gives neither. */
function problemIn({ status, bytes }: ServerAnswer): { code?: unknown; detail: string } {
  const body = status === 200 ? undefined : parseObject(bytes)
  return { code: body?.code, detail: typeof body?.detail === 'string' ? body.detail : 'its log may say why' }
}

/** A server that has no host configs ignores the host, so only its answer without one shows whether it has it. */
async function fetchForHost(
  url: URL,
  request: ConfigRequest,
  access: ServerAccess,
): Promise<{ answer: ServerAnswer; lacksHost: boolean }> {
  const answer = await fetchConfig(url, request, access)
  if (request.host === undefined) return { answer, lacksHost: false }
  const poolAlone = await fetchConfig(url, { ...request, host: undefined }, access)
  const ignoresHost = answer.status === 200 && (!answer.isOurs || answer.bytes.equals(poolAlone.bytes))
  const lacksHost = ignoresHost || problemIn(answer).code === 'unknown-host'
  return { answer: lacksHost ? poolAlone : answer, lacksHost }
}

export function serverSide(url: URL, access: ServerAccess): Side {
  const onlyPool = poolInUrl(url)
  return {
    pools: [],
    onlyPool,
    async answer(pool, spec, host) {
      const { answer, lacksHost } = await fetchForHost(url, { pool: onlyPool ?? pool, spec, host }, access)
      if (answer.status === 200) {
        const kind = answer.isOurs ? 'our-server' : 'go-server'
        return ok({ kind, config: parseIgnition(answer.bytes, url.origin), lacksHost })
      }
      const { code, detail } = problemIn(answer)
      if (code === 'untranslatable') return problem(code, detail)
      const hint = code === 'token-missing' ? '; give one with --token-file' : ''
      throw new UserError(`${url.origin} answered ${answer.status} for pool ${pool} in spec ${spec}: ${detail}${hint}`)
    },
  }
}

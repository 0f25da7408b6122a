// The kinds of thing that can be compared: manifests, a bare Ignition config, and a running server.
import type { MachineConfigSpec } from '../../schemas/kubernetes.js'
import type { Spec } from '../../schemas/spec.js'
import { FindingsError, UserError } from '../core/errors.js'
import { isError } from '../core/finding.js'
import { problem, type Problem } from '../core/problem.js'
import { ok, type Result } from '../core/result.js'
import type { Config } from '../ignition/config.js'
import { parse } from '../ignition/index.js'
import { specAsTheOperatorRenders } from '../machineconfig/operator-view.js'
import { candidatesFor } from '../render/candidates.js'
import { poolInUrl } from '../render/config-url.js'
import type { HostQuery } from '../render/hosts.js'
import type { Renderer } from '../render/renderer.js'
import type { Rendering } from '../render/rendering.js'
import type { Origin } from './answer.js'
import { fetchConfig, problemIn, type ServerAccess } from './server.js'

export interface Answered {
  origin: Origin
  /** Undefined if this side has no such pool. */
  config: Config | undefined
  /** For manifests that are merged: what the operator would render from them. Our own merge can differ in form. */
  operatorSpec?: MachineConfigSpec
}

export interface Side {
  /** The pools that it is known to have. A server cannot be asked for its list. */
  pools: string[]
  /** Set for a bare Ignition config, which stands for any pool and spec. */
  bareConfig?: Config
  /** Set for manifests that were read from files. */
  files?: Rendering
  /** Set if a host was asked for, and this side is known not to have it. */
  lacksHost?: boolean
  answer: (pool: string, spec: Spec) => Promise<Result<Answered, Problem>>
}

/** A host that is being added or removed is on one side only. The other side then gives the pool's config alone. */
export function manifestSide(renderer: Renderer, host: string | undefined): Side {
  const queries: HostQuery[] = host === undefined ? [] : [{ name: host }, { mac: host }]
  const query = queries.find((candidate) => renderer.current.hosts.nameOf(candidate) !== undefined)
  return {
    pools: [...renderer.poolNames],
    lacksHost: host !== undefined && !query,
    async answer(pool, spec) {
      const translation = renderer.current.translation(pool, candidatesFor(spec), query)
      if (!translation.ok && translation.code !== 'unknown-pool') return translation
      const recipe = renderer.snapshot?.recipeFor(pool).value
      const operatorSpec = recipe && !recipe.rendered ? specAsTheOperatorRenders(recipe) : undefined
      return ok({ origin: 'manifests', config: translation.value?.config, operatorSpec })
    },
  }
}

export function ignitionFileSide(config: Config): Side {
  return { pools: [], bareConfig: config, answer: async () => ok({ origin: 'ignition-file', config }) }
}

/** Reads a config as Ignition would, and names `file` in what is wrong with it. */
export function parseIgnition(input: unknown, file: string): Config {
  const { config, findings } = parse(input)
  if (!config) throw new FindingsError(findings.filter(isError).map((found) => ({ ...found, file })))
  return config
}

export function serverSide(url: URL, access: ServerAccess, host: string | undefined): Side {
  const named = poolInUrl(url)
  return {
    pools: named === undefined ? [] : [named],
    async answer(pool, spec) {
      const answer = await fetchConfig(url, { pool: named ?? pool, spec, host }, access)
      if (answer.status === 200) {
        return ok({
          origin: answer.isOurs ? 'our-server' : 'go-server',
          config: parseIgnition(answer.bytes, url.origin),
        })
      }
      const { code, detail = 'its log may say why' } = problemIn(answer)
      if (code === 'untranslatable') return problem(code, detail)
      const hint = code === 'token-missing' ? '; give one with --token-file' : ''
      throw new UserError(`${url.origin} answered ${answer.status} for pool ${pool} in spec ${spec}: ${detail}${hint}`)
    },
  }
}

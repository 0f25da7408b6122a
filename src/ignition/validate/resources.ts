import type { Resource } from '../../../schemas/ignition-shared.js'
import { isConfig2, type Config } from '../config.js'
import type { TranslationContext } from '../context.js'
import { dataUrlProblem, decodeDataUrl, isDataUrl } from '../data-url.js'
import { matchesHash } from '../inline.js'
import { originOf } from '../origin.js'
import { checkChoice, isHttp, schemeOf } from './values.js'

// Which spec allows which of these is in features.ts.
const SCHEMES = ['data', 'http', 'https', 'tftp', 's3', 'gs', 'arn', 'oem']
const HASH = /^(sha512-.{128}|sha256-.{64})$/
const S3_ARN = /^arn:[^:]*:s3:[^:]*:[^:]*:(accesspoint\/[^/]*\/|(?!accesspoint\/)[^/]*\/)/i

function sourceProblem(source: string): string | undefined {
  if (isDataUrl(source)) return dataUrlProblem(source)
  const scheme = schemeOf(source)
  if (scheme === undefined) return 'is not a valid URL'
  if (!SCHEMES.includes(scheme)) return 'has a scheme that Ignition cannot fetch'
  if (scheme === 'arn' && !S3_ARN.test(source)) return 'is not the ARN of an S3 object'
  if (['s3', 'arn'].includes(scheme) && /[?&]versionId=?(&|$)/.test(source)) return 'has an empty versionId'
  return undefined
}

function checkHash(resource: Resource, spec2: boolean, context: TranslationContext): void {
  const hash = resource.verification?.hash
  if (hash === undefined) return
  const place = originOf(resource, 'verification', 'hash')
  if (!HASH.test(hash)) return context.invalid(place, 'must be sha512- or sha256- and then the whole digest in hex')
  if (!spec2 && resource.source === undefined) return context.invalid(place, 'needs a source to check')
  const bytes = resource.compression ? undefined : decodeDataUrl(resource.source ?? '')
  if (bytes && !matchesHash(bytes, hash))
    context.suspect(place, 'does not match the data, so the boot will fail', 'Hash the data again.')
}

function checkHeaders(resource: Resource, spec2: boolean, context: TranslationContext): void {
  const headers = resource.httpHeaders ?? []
  if (headers.length > 0 && !isHttp(resource.source))
    context.invalid(originOf(resource, 'httpHeaders'), 'needs an http or https source')
  const names = new Set<string>()
  for (const header of headers) {
    if (!header.name) context.invalid(originOf(header, 'name'), 'is missing')
    if (!spec2 && header.value === '') context.invalid(originOf(header, 'value'), 'cannot be empty in spec 3')
    if (spec2 && names.has(header.name))
      context.invalid(originOf(header), 'repeats an earlier header', 'Keep one of them.')
    names.add(header.name)
  }
}

export function checkResource(resource: Resource | undefined, spec2: boolean, context: TranslationContext): void {
  if (!resource) return
  const problem = resource.source ? sourceProblem(resource.source) : undefined
  if (problem)
    context.invalid(
      originOf(resource, 'source'),
      problem,
      'Give an http(s) URL, or inline data as data:;base64, and the output of base64 -w0.',
    )
  if (resource.compression) checkChoice(resource.compression, ['gzip'], originOf(resource, 'compression'), context)
  checkHash(resource, spec2, context)
  checkHeaders(resource, spec2, context)
}

/** Checks the `ignition` section: child configs, certificate authorities and the proxy. */
export function validateResources(config: Config, context: TranslationContext): void {
  const spec2 = isConfig2(config)
  const { security, proxy, version } = config.ignition
  const children = spec2 ? config.ignition.config?.append : config.ignition.config?.merge
  const authorities = new Set(security?.tls?.certificateAuthorities)
  checkResource(config.ignition.config?.replace, spec2, context)
  for (const resource of [...(children ?? []), ...authorities]) {
    checkResource(resource, spec2, context)
    const mayBeEmpty = spec2 || (version === '3.0.0' && !authorities.has(resource))
    if (!resource.source && !mayBeEmpty) context.invalid(originOf(resource, 'source'), 'is missing')
  }
  if (spec2 || !proxy) return
  for (const key of ['httpProxy', 'httpsProxy'] as const) {
    if (proxy[key] !== undefined && !isHttp(proxy[key]))
      context.invalid(originOf(proxy, key), 'must be an http or https URL')
  }
}

import type { Resource } from '../../../schemas/ignition-shared.js'
import type { Config2 } from '../../../schemas/ignition2.js'
import type { TranslationContext } from '../context.js'
import { isDataUrl } from '../data-url.js'
import type { Model } from '../model.js'
import { originOf } from '../origin.js'
import { checkChoice, isHttp, schemeOf } from './values.js'

// Which spec allows which of these is in features.ts.
const REMOTE_SCHEMES = ['http', 'https', 'tftp', 's3', 'gs', 'arn', 'oem']
const S3_ARN = /^arn:[^:]*:s3:[^:]*:[^:]*:(accesspoint\/[^/]*\/|(?!accesspoint\/)[^/]*\/)/i
const EMPTY_VERSION_ID = /[?&]versionId=?(&|$)/

export const HASH = /^(sha512-.{128}|sha256-.{64})$/
export const SOURCE_REMEDY = 'Give an http(s) URL, or inline data as data:;base64, and the output of base64 -w0.'

function remoteSourceProblem(source: string): string | undefined {
  const scheme = schemeOf(source)
  if (scheme === undefined) return 'is not a valid URL'
  if (!REMOTE_SCHEMES.includes(scheme)) return 'has a scheme that Ignition cannot fetch'
  if (scheme === 'arn' && !S3_ARN.test(source)) return 'is not the ARN of an S3 object'
  if (['s3', 'arn'].includes(scheme) && EMPTY_VERSION_ID.test(source)) return 'has an empty versionId'
  return undefined
}

/** Inline data is checked in contents.ts. */
function checkResource(resource: Resource, context: TranslationContext): void {
  const { source = '', compression, verification, httpHeaders = [] } = resource
  const isRemote = source !== '' && !isDataUrl(source)
  const problem = isRemote ? remoteSourceProblem(source) : undefined
  if (problem) context.invalid(originOf(resource, 'source'), problem, SOURCE_REMEDY)
  if (compression) checkChoice(compression, ['gzip'], originOf(resource, 'compression'), context)
  if (verification?.hash !== undefined && !HASH.test(verification.hash)) {
    const message = 'must be sha512- or sha256- and then the whole digest in hex'
    context.invalid(originOf(resource, 'verification', 'hash'), message)
  }
  if (httpHeaders.length > 0 && !isHttp(source)) {
    context.invalid(originOf(resource, 'httpHeaders'), 'needs an http or https source')
  }
  for (const header of httpHeaders) {
    if (!header.name) context.invalid(originOf(header, 'name'), 'is missing')
  }
}

export function checkResource2(resource: Resource | undefined, context: TranslationContext): void {
  if (!resource) return
  checkResource(resource, context)
  const names = new Set<string>()
  for (const header of resource.httpHeaders ?? []) {
    if (names.has(header.name)) context.invalid(originOf(header), 'repeats an earlier header', 'Keep one of them.')
    names.add(header.name)
  }
}

export function checkResource3(resource: Resource | undefined, context: TranslationContext): void {
  if (!resource) return
  checkResource(resource, context)
  if (resource.verification?.hash !== undefined && resource.source === undefined) {
    context.invalid(originOf(resource, 'verification', 'hash'), 'needs a source to check')
  }
}

export function requireSources(resources: Resource[] | undefined, context: TranslationContext): void {
  for (const resource of resources ?? []) {
    if (!resource.source) context.invalid(originOf(resource, 'source'), 'is missing')
  }
}

/** Checks the `ignition` section: child configs and certificate authorities. */
export function validateFetching2({ config, security }: Config2['ignition'], context: TranslationContext): void {
  const resources = [config?.replace, ...(config?.append ?? []), ...(security?.tls?.certificateAuthorities ?? [])]
  for (const resource of resources) checkResource2(resource, context)
}

/** The same in spec 3, which checks the proxy too. */
export function validateFetching3({ config, security, proxy }: Model['ignition'], context: TranslationContext): void {
  const authorities = security?.tls?.certificateAuthorities ?? []
  for (const resource of [config?.replace, ...(config?.merge ?? []), ...authorities]) checkResource3(resource, context)
  requireSources(authorities, context)
  for (const key of ['httpProxy', 'httpsProxy'] as const) {
    if (proxy?.[key] !== undefined && !isHttp(proxy[key])) {
      context.invalid(originOf(proxy, key), 'must be an http or https URL')
    }
  }
}

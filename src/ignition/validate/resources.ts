import type { Resource } from '../../../schemas/ignition-shared.js'
import type { Config2 } from '../../../schemas/ignition2.js'
import type { Finding } from '../../core/finding.js'
import { isConfig2, type Config } from '../config.js'
import type { TranslationContext } from '../context.js'
import { resourcesOf } from '../features.js'
import { dataUrlProblem, decodeInline, isDataUrl } from '../inline.js'
import type { Model } from '../model.js'
import { originOf } from '../origin.js'
import { checkUnitText } from './units.js'
import { checkChoice, isHttp, repeatsIn, schemeOf } from './values.js'

// Which spec allows which of these is in features.ts.
const REMOTE_SCHEMES = ['http', 'https', 'tftp', 's3', 'gs', 'arn', 'oem']
const S3_ARN = /^arn:[^:]*:s3:[^:]*:[^:]*:(accesspoint\/[^/]*\/|(?!accesspoint\/)[^/]*\/)/i
const EMPTY_VERSION_ID = /[?&]versionId=?(&|$)/

const HASH = /^(sha512-.{128}|sha256-.{64})$/
const SOURCE_REMEDY = 'Give an http(s) URL, or inline data as data:;base64, and the output of base64 -w0.'

function remoteSourceProblem(source: string): string | undefined {
  const scheme = schemeOf(source)
  if (scheme === undefined) return 'is not a valid URL'
  if (!REMOTE_SCHEMES.includes(scheme)) return 'has a scheme that Ignition cannot fetch'
  if (scheme === 'arn' && !S3_ARN.test(source)) return 'is not the ARN of an S3 object'
  if (['s3', 'arn'].includes(scheme) && EMPTY_VERSION_ID.test(source)) return 'has an empty versionId'
  return undefined
}

/** Inline data is checked by `validateContents`. */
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

export function validateResources2(config: Config2, context: TranslationContext): void {
  for (const resource of resourcesOf(config)) {
    checkResource(resource, context)
    for (const header of repeatsIn(resource.httpHeaders ?? [], ({ name }) => name)) {
      context.invalid(originOf(header), 'repeats an earlier header', 'Keep one of them.')
    }
  }
}

export function requireSources(resources: Resource[] | undefined, context: TranslationContext): void {
  for (const resource of resources ?? []) {
    if (!resource.source) context.invalid(originOf(resource, 'source'), 'is missing')
  }
}

/** Spec 3 checks the proxy too. */
export function validateResources3(config: Pick<Model, 'ignition'>, context: TranslationContext): void {
  const { security, proxy } = config.ignition
  for (const resource of resourcesOf(config)) {
    checkResource(resource, context)
    if (resource.verification?.hash !== undefined && resource.source === undefined) {
      context.invalid(originOf(resource, 'verification', 'hash'), 'needs a source to check')
    }
  }
  requireSources(security?.tls?.certificateAuthorities, context)
  for (const key of ['httpProxy', 'httpsProxy'] as const) {
    if (proxy?.[key] !== undefined && !isHttp(proxy[key])) {
      context.invalid(originOf(proxy, key), 'must be an http or https URL')
    }
  }
}

// The checks whose time grows with the size of files and units. Translation keeps those bytes, so they run only once.

/** A merge keeps most resources as they are, and these need no second look. */
const checkedResources = new WeakSet<Resource>()

/** A spec 3 node can unpack more than the limit, so data past it is served unchecked. */
const asWarningIfUnchecked = (found: Finding): Finding =>
  found.code === 'too-large'
    ? { ...found, severity: 'warning', message: `${found.message}, so this data was not checked` }
    : found

function checkGzipAndHash(resource: Resource, context: TranslationContext): void {
  const { compression, verification } = resource
  const hash = verification?.hash
  if (compression !== 'gzip' && hash === undefined) return
  // Another check reports these, and the data cannot be judged without them.
  if ((compression && compression !== 'gzip') || (hash !== undefined && !HASH.test(hash))) return
  const decoded = decodeInline(resource, context.checkBudget)
  if (decoded.ok) checkedResources.add(resource)
  else context.findings.push(...decoded.findings.map(asWarningIfUnchecked))
}

/** A merge can put one config's data beside another's hash or compression. */
export function checkInlineData(merged: Model, context: TranslationContext): void {
  for (const resource of resourcesOf(merged)) {
    if (isDataUrl(resource.source) && !checkedResources.has(resource)) checkGzipAndHash(resource, context)
  }
}

export function validateContents(config: Config, context: TranslationContext): void {
  for (const resource of resourcesOf(config)) {
    if (!isDataUrl(resource.source)) continue
    const problem = dataUrlProblem(resource.source)
    if (problem) context.invalid(originOf(resource, 'source'), problem, SOURCE_REMEDY)
    else checkGzipAndHash(resource, context)
  }
  const networkUnits = isConfig2(config) ? config.networkd?.units : undefined
  for (const unit of [...(config.systemd?.units ?? []), ...(networkUnits ?? [])]) checkUnitText(unit, context)
}

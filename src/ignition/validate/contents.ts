import type { Resource } from '../../../schemas/ignition-shared.js'
import type { Finding } from '../../core/finding.js'
import { isConfig2, type Config } from '../config.js'
import type { TranslationContext } from '../context.js'
import { dataUrlProblem, isDataUrl } from '../data-url.js'
import { decodeInline } from '../inline.js'
import type { Model } from '../model.js'
import { originOf } from '../origin.js'
import { resourcesOf } from '../resources.js'
import { HASH, SOURCE_REMEDY } from './resources.js'
import { checkUnitText } from './unit-text.js'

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

// The package's library entry point. It does no I/O and imports nothing of the server.
import { type Spec, SPECS } from '../../schemas/spec.js'
import type { Finding } from '../core/finding.js'
import { isOlder, specNamed } from '../core/versions.js'
import { type Config, isConfig2, plain, specOf } from './config.js'
import { TranslationContext } from './context.js'
import { append2, merge3 } from './merge.js'
import { modelOf, stepsOf } from './model.js'
import { readConfig, readJsonConfig } from './read.js'
import { translateConfig, writeModel, writeSteps } from './translate.js'
import { checkInlineData } from './validate/resources.js'

export type { Finding, Severity } from '../core/finding.js'
export type { Config2 } from '../../schemas/ignition2.js'
export type { Config3 } from '../../schemas/ignition3.js'
export { READABLE_SPECS, SPECS, type ReadableSpec, type Spec } from '../../schemas/spec.js'
export type { Config }

/** Bad input and refusals are findings, never exceptions. */
export type Result =
  { ok: true; config: Config; findings: Finding[] } | { ok: false; config?: undefined; findings: Finding[] }

export interface Options {
  /** Mount paths of spec 2 filesystems, by name. */
  fsMap?: Record<string, string>
  /** The disks hold nothing to keep, so a translation that could destroy data gets a note and is not refused. */
  assumeBlankDisks?: boolean
}

const BYTE_ORDER_MARK = /^\uFEFF/

const contextFor = ({ fsMap = {}, assumeBlankDisks }: Options): TranslationContext =>
  new TranslationContext({ fsMap: new Map(Object.entries(fsMap)), assumeBlankDisks })

function read(input: unknown, context: TranslationContext, object?: string): Config | undefined {
  const place = { path: [], object }
  const given = input instanceof Uint8Array ? new TextDecoder().decode(input) : input
  if (typeof given !== 'string') return readConfig(given, place, context)
  return readJsonConfig(given.replace(BYTE_ORDER_MARK, ''), place, context)
}

function resultOf(config: Config | undefined, context: TranslationContext): Result {
  const findings = context.allFindings()
  return config && context.errorCount === 0 ? { ok: true, config, findings } : { ok: false, findings }
}

/**
 * Validates a config by the spec that it declares, and leaves out what Ignition ignores.
 * The input is an object, or JSON as text or bytes.
 */
export function parse(input: unknown): Result {
  const context = new TranslationContext()
  return resultOf(plain(read(input, context)), context)
}

/** Gives a config of spec `to` that builds the same machine, or findings that name what that spec cannot express. */
export function translate(input: unknown, to: Spec | (string & {}), options: Options = {}): Result {
  const spec = specNamed(to)
  if (!spec) throw new RangeError(`cannot write spec ${to}; choose one of ${SPECS.join(', ')}`)
  const context = contextFor(options)
  const config = read(input, context)
  return resultOf(config && translateConfig(config, spec, context), context)
}

function joinIn(spec: Spec, parent: Config, child: Config, context: TranslationContext): Config | undefined {
  if (isConfig2(parent) && isConfig2(child)) return writeSteps(append2(stepsOf(parent), stepsOf(child)), spec, context)
  if (!isConfig2(parent) && !isConfig2(child)) {
    const merged = merge3(modelOf(parent), modelOf(child))
    checkInlineData(merged, context)
    return writeModel(merged, spec, context)
  }
  context.invalid(
    { path: ['ignition', 'version'], object: 'child' },
    'the parent and the child are of different major specs',
    'Translate one of them first.',
  )
  return undefined
}

/** Merges a child into a parent of the same major, by that major's rules, in the newer of their specs. */
export function merge(parentInput: unknown, childInput: unknown): Result {
  const context = new TranslationContext()
  const parent = read(parentInput, context, 'parent')
  const child = read(childInput, context, 'child')
  if (!parent || !child) return resultOf(undefined, context)
  const spec = SPECS.find((candidate) => !isOlder(candidate, specOf(parent)) && !isOlder(candidate, specOf(child)))
  return resultOf(spec && joinIn(spec, parent, child, context), context)
}

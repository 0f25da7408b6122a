// The package's library entry point. It does no I/O and imports nothing of the server.
import { SPECS, type Spec } from '../../schemas/spec.js'
import { distinct, type Finding } from '../core/finding.js'
import { isOlder, specNamed } from '../core/specs.js'
import { isConfig2, plain, specOf, type Config } from './config.js'
import { Job } from './job.js'
import { join } from './merge.js'
import { readConfig, readJsonConfig } from './read.js'
import { translateConfig } from './translate.js'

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
}

const jobFor = ({ fsMap = {} }: Options): Job => new Job(new Map(Object.entries(fsMap)))

function read(input: unknown, job: Job, object?: string): Config | undefined {
  const place = { path: [], object }
  const text = input instanceof Uint8Array ? new TextDecoder().decode(input) : input
  return typeof text === 'string'
    ? readJsonConfig(text.replace(/^\uFEFF/, ''), place, job)
    : readConfig(text, place, job)
}

function resultOf(config: Config | undefined, job: Job): Result {
  const findings = distinct(job.findings)
  return config && job.errorCount === 0 ? { ok: true, config, findings } : { ok: false, findings }
}

/** Validates a config (an object, or JSON as text or bytes) by the spec that it declares, and leaves out what Ignition ignores. */
export function parse(input: unknown): Result {
  const job = new Job()
  return resultOf(plain(read(input, job)), job)
}

/** Gives a config of spec `to` that builds the same machine, or findings that name what cannot be said there. */
export function translate(input: unknown, to: Spec | (string & {}), options: Options = {}): Result {
  const spec = specNamed(to)
  if (!spec) throw new RangeError(`cannot write spec ${to}; choose one of ${SPECS.join(', ')}`)
  const job = jobFor(options)
  const config = read(input, job)
  return resultOf(config && translateConfig(config, spec, job), job)
}

/** Merges a child into a parent of the same major, by that major's rules, in the newer of their specs. */
export function merge(parentInput: unknown, childInput: unknown): Result {
  const job = new Job()
  const parent = read(parentInput, job, 'parent')
  const child = read(childInput, job, 'child')
  if (!parent || !child) return resultOf(undefined, job)
  if (isConfig2(parent) !== isConfig2(child)) {
    job.invalid(
      { path: ['ignition', 'version'], object: 'child' },
      'the parent and the child are of different major specs',
      'Translate one of them first.',
    )
    return resultOf(undefined, job)
  }
  const spec = SPECS.find((candidate) => !isOlder(candidate, specOf(parent)) && !isOlder(candidate, specOf(child)))
  return resultOf(spec && translateConfig(join(parent, child), spec, job), job)
}

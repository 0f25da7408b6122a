// Butane and bare Ignition configs. Each is one machine, unless Butane makes a MachineConfig of it.
import { existsSync } from 'node:fs'
import { dirname, join, relative } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import { KEYS, machineConfigSpec } from '../../schemas/kubernetes.js'
import { below, failed, type Finding, finding, ok, type Path, type Place, type Result } from '../core/finding.js'
import { isObject, type JsonObject, valueAt } from '../core/json.js'
import { plural, some } from '../core/wording.js'
import { changesBetween } from '../diff/changes.js'
import { machineOf } from '../diff/machine.js'
import { findProgram, runProgram } from '../files/programs.js'
import type { Workplace, Worktree } from '../files/worktree.js'
import { TranslationContext } from '../ignition/context.js'
import { declaredSpec, readConfig } from '../ignition/read.js'
import { SPECS } from '../../schemas/spec.js'
import { identityOf, type Located } from '../kubernetes/objects.js'
import { judgeBareConfig } from '../lint/judge.js'
import { textsOf } from '../operator/registries.js'
import { CHECKING, comparedAsText, inputFileOf, isIgnitionFile } from '../sources/input-file.js'
import { objectsOfFile } from '../sources/located.js'
import type { SourceFile } from '../sources/read-inputs.js'

export interface FromButane {
  /** The MachineConfigs that are not in the repository, and the sources that are only compared. */
  manifests: SourceFile[]
  findings: Finding[]
  /** How many made an Ignition config that is not in the repository. */
  machines: number
}

const LOCAL_FIELD = /^(local|\w+_local)$/
/** The field, the line and the cause, as older and newer releases of Butane print them. */
const BUTANE_ERRORS = [
  /^error at \$\.?([\w.-]*)(?:, line (\d+) col \d+)?: (.*)$/m,
  /^error\[\$\.?([\w.-]*)\]:\n *--> <stdin>:(\d+):[^]*?^ +\| +\^+ (.*)$/m,
]
const TO_INSTALL = 'Install butane, from github.com/coreos/butane.'

function judgeIgnition(value: unknown, place: Place): Finding[] {
  const context = new TranslationContext()
  const config = readConfig(value, place, context)
  const spec = SPECS.find((known) => known === declaredSpec(value)) ?? SPECS[0]
  return [...context.allFindings(), ...(config && context.errorCount === 0 ? judgeBareConfig(config, spec) : [])]
}

export function ignitionFindings({ path, bytes = Buffer.alloc(0) }: SourceFile): Finding[] {
  const read = objectsOfFile(ok(bytes), path)
  if (!read.ok) return read.findings
  return [...read.value.warnings, ...read.value.objects.flatMap(({ object, place }) => judgeIgnition(object, place))]
}

function localPathsIn(value: unknown): string[] {
  if (typeof value !== 'object' || value === null) return []
  return Object.entries(value).flatMap(([key, inner]) => (LOCAL_FIELD.test(key) ? textsOf(inner) : localPathsIn(inner)))
}

/** A repository does not say where Butane's local files are. They lie beside the config, in `files`, or further up. */
function filesDirectoriesOf(path: string): string[] {
  const own = dirname(path)
  return [own, join(own, 'files'), dirname(own), join(dirname(own), 'files'), '.']
}

const inSnakeCase = (key: string | number): string | number =>
  typeof key === 'string' ? key.replace('MiB', '_mib').replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`) : key

/** Butane keeps the order of entries, so a field of its output has nearly the same path in its source. */
function placeInSource({ place }: Located): Place {
  function lineOf(path: Path): number | undefined {
    const inSource = path[0] !== 'spec' ? path : path[1] === 'config' ? path.slice(2) : ['openshift', ...path.slice(1)]
    return place.lineOf?.(inSource.map(inSnakeCase))
  }
  return { file: place.file, path: [], lineOf }
}

async function runButane(file: SourceFile, program: string, workplace: Workplace): Promise<Result<Located>> {
  const {
    path,
    bytes,
    objects: [source],
  } = file
  const locals = localPathsIn(source?.object)
  const hasAll = (directory: string): boolean =>
    locals.every((local) => existsSync(workplace.locate(join(directory, local))))
  const directory = filesDirectoriesOf(path).find(hasAll)
  const whole = { file: path, path: [] }
  const notChecked = (why: string, remedy: string): Result<Located> =>
    failed(finding('warning', 'not-checked', `is not checked, since ${why}`, whole, remedy))
  if (directory === undefined)
    return notChecked('a local file that it names was not found', 'Run butane yourself, and check its output.')

  const args = locals.length > 0 ? ['--files-dir', workplace.locate(directory)] : []
  const { output, errors } = await runProgram(program, args, workplace.interrupted, bytes)
  const [made] = (output && objectsOfFile(ok(output), 'output.yaml').value?.objects) ?? []
  if (made) return ok({ ...made, place: source ? placeInSource(source) : whole })
  if (errors.includes('No translator exists'))
    return notChecked('this butane does not know its variant or version', 'Install a newer butane.')
  const [, field = '', line, cause] = BUTANE_ERRORS.map((pattern) => pattern.exec(errors)).find(Boolean) ?? []
  // Only an error about a field is known not to quote the config.
  const place = below(
    { ...whole, lineOf: () => (line ? Number(line) : undefined) },
    ...field.split('.').filter(Boolean),
  )
  return failed(
    finding(
      'error',
      'invalid-field',
      `butane refuses it${cause ? `: ${cause}` : ''}`,
      place,
      'Run butane on it, and correct what it names.',
    ),
  )
}

/** What differs on a machine. Two versions of Butane may encode the same contents differently. */
function differences(made: JsonObject, committed: JsonObject): string[] {
  const [wanted, applied] = [made, committed].map((object) => {
    const config = readConfig(valueAt(object, ['spec', 'config']) ?? object, { path: [] }, new TranslationContext())
    return (config && machineOf(config, new TranslationContext().options).value?.items) ?? []
  })
  const changes = changesBetween(wanted ?? [], applied ?? [], 'harmless').map(({ kind, name }) => `${kind} ${name}`)
  const settings = Object.keys(machineConfigSpec.shape)
    .filter((key) => key !== 'config')
    .map((key) => ['spec', key])
  const settingAt = (object: JsonObject, path: string[]): unknown => [valueAt(object, path) || []].flat()
  const fields = [...settings, ['metadata', 'labels', KEYS.role]].filter(
    (path) => !isDeepStrictEqual(settingAt(made, path), settingAt(committed, path)),
  )
  return [...changes, ...fields.map((path) => path.join('.'))]
}

const withoutExtension = (path = ''): string => path.replace(/\.\w+$/, '')

/** Of several MachineConfigs of its name, its output is the nearest. */
function outputsOf(source: SourceFile, made: JsonObject, all: SourceFile[]): Located[] {
  if (made.kind !== 'MachineConfig') {
    const beside = all.filter(
      ({ path }) => isIgnitionFile(path) && withoutExtension(path) === withoutExtension(source.path),
    )
    return beside.flatMap(({ path, bytes = Buffer.alloc(0) }) => objectsOfFile(ok(bytes), path).value?.objects ?? [])
  }
  const namesakes = all
    .flatMap(({ objects }) => objects)
    .filter(({ object }) => object.kind === made.kind && identityOf(object).name === identityOf(made).name)
  const stepsUp = ({ place }: Located): number =>
    relative(source.path, place.file ?? '')
      .split('/')
      .filter((name) => name === '..').length
  const nearest = Math.min(...namesakes.map(stepsUp))
  return namesakes.filter((located) => stepsUp(located) === nearest)
}

function withoutButane(sources: SourceFile[], all: SourceFile[]): FromButane {
  const message = `${plural(sources.length, 'Butane config')} not checked, since butane is not on the PATH: ${some(
    sources.map(({ path }) => path),
    ', ',
    2,
  )}`
  const alone = sources.filter(
    (source) =>
      outputsOf(source, { kind: 'MachineConfig', metadata: source.objects[0]?.object.metadata }, all).length === 0,
  )
  return {
    manifests: alone.map((source) => ({
      ...source,
      ...comparedAsText(ok(source.bytes ?? Buffer.alloc(0)), source.path),
    })),
    findings: [finding('note', 'not-checked', message, undefined, TO_INSTALL)],
    machines: 0,
  }
}

/** `all` are the files in which its output may be. An output that is in the repository is what nodes get. */
export async function fromButane(sources: SourceFile[], all: SourceFile[], worktree: Worktree): Promise<FromButane> {
  const program = findProgram('butane')
  if (sources.length === 0) return { manifests: [], findings: [], machines: 0 }
  if (!program) return withoutButane(sources, all)
  const locals = sources.flatMap(({ path, objects }) =>
    localPathsIn(objects[0]?.object).flatMap((local) =>
      filesDirectoriesOf(path).map((directory) => join(directory, local)),
    ),
  )
  const results = await worktree.onDisk(locals, (workplace) =>
    Promise.all(sources.map((source) => runButane(source, program, workplace))),
  )
  const outcome: FromButane = { manifests: [], findings: [], machines: 0 }
  for (const [index, source] of sources.entries()) {
    const result = results[index]
    if (!result?.ok) {
      outcome.findings.push(...(result?.findings ?? []))
      continue
    }
    const { object, place } = result.value
    const outputs = outputsOf(source, object, all)
    const [output] = outputs
    if (output && outputs.every((other) => differences(object, other.object).length > 0)) {
      const message = `${some(differences(object, output.object))} differs from ${output.place.file}, which is what nodes get`
      outcome.findings.push(finding('warning', 'stale-output', message, place))
    }
    if (output) continue
    if (isObject(object.ignition)) {
      outcome.findings.push(...judgeIgnition(object, place))
      outcome.machines++
    } else {
      const made = inputFileOf({ objects: [result.value], others: [], warnings: [] }, CHECKING)
      outcome.manifests.push({ ...made, path: source.path })
    }
  }
  return outcome
}

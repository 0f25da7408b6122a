// The model-written disk cases, their translation, and what real Ignition was recorded to build from them.
//
// A case has an `input`, the spec to translate it `to`, and optionally `fsMap`, `assumeBlankDisks`, `machineConfig`
// (the input is a MachineConfig's) and `setup` (shell that prepares the disks; see guest/setup.sh). It expects these
// `findings`, and that the output's `machine` is the "same", "differs" or "loses data", or that it is "refused" even
// for blank disks. When only --assume-blank-disks gives an output, that output is booted, to show what it would do.
import { createHash } from 'node:crypto'
import fs from 'node:fs'
import { join } from 'node:path'
import { parse } from 'yaml'
import { translate } from '../../dist/src/ignition/index.js'
import { readMachineConfig } from '../../dist/src/machineconfig/read.js'
import { translateModel } from '../../dist/src/machineconfig/translate.js'
import { machineConfig } from '../helpers/manifests.js'
import { ROOT } from '../helpers/programs.js'

const DIRECTORY = join(ROOT, 'test/fixtures/disks')
const RECORDINGS = join(DIRECTORY, 'recorded.json')

export const CASES = fs
  .readdirSync(DIRECTORY)
  .filter((name) => name.endsWith('.yaml'))
  .flatMap((name) => parse(fs.readFileSync(join(DIRECTORY, name), 'utf8')))

/** By case: the digest of what was booted, the output, and the machines of the input and output by Ignition build. */
export const readRecordings = () => JSON.parse(fs.readFileSync(RECORDINGS, 'utf8'))

/** One line for each side of each case keeps the file short, and a change to it easy to find. */
export function writeRecordings(recordings) {
  const entries = CASES.filter(({ name }) => recordings[name]).map(({ name }) => {
    const fields = Object.entries(recordings[name]).filter(([, value]) => value !== undefined)
    const lines = fields.map(([key, value]) => `    "${key}": ${JSON.stringify(value)}`)
    return `  "${name}": {\n${lines.join(',\n')}\n  }`
  })
  fs.writeFileSync(RECORDINGS, `{\n${entries.join(',\n')}\n}\n`)
}

export const digestOf = (value) => createHash('sha256').update(JSON.stringify(value)).digest('hex').slice(0, 16)
export const inputDigest = ({ input, setup }) => digestOf([input, setup])

function translateMachineConfig(input, to, { fsMap = {}, assumeBlankDisks }) {
  // The operator rejects disks in spec 2, but these cases are about what Ignition does with them.
  const options = { fsMap: new Map(Object.entries(fsMap)), assumeBlankDisks, keepsMistakes: true }
  const value = machineConfig('50-disks', 'worker', input)
  const manifest = { name: '50-disks', metadata: value.metadata, value, place: { path: [] }, findings: [] }
  const read = readMachineConfig(manifest, options)
  if (!read.model) return { findings: read.findings }
  const translated = translateModel(read.model, `${to}.0`, options)
  const { config, findings } = translated.ok ? translated.value : translated
  return { config, findings: [...read.findings, ...findings] }
}

/** Gives `{ config, findings }`, without a config when the translation is refused. */
export function translateCase(given, changes = {}) {
  const { input, to, machineConfig: isMachineConfig, fsMap, assumeBlankDisks = false } = { ...given, ...changes }
  const translator = isMachineConfig ? translateMachineConfig : translate
  return translator(input, to, { fsMap, assumeBlankDisks })
}

export const outputToBoot = (given) =>
  translateCase(given).config ?? translateCase(given, { assumeBlankDisks: true }).config

/** Pairs of the input's and the output's machines. Within a major, each Ignition build is compared with itself. */
function pairsOf({ inputMachines, outputMachines }) {
  return Object.entries(inputMachines).flatMap(([from, before]) =>
    Object.entries(outputMachines)
      .filter(([to]) => from === to || !(from in outputMachines || to in inputMachines))
      .map(([to, after]) => ({ from, to, before, after })),
  )
}

/** Lines that say how the output's machines differ from the input's. */
export function differencesIn(recording) {
  return pairsOf(recording).flatMap(({ from, to, before, after }) =>
    Object.keys({ ...before, ...after })
      .filter((subject) => before[subject] !== after[subject])
      .map((subject) => `${subject}: ${before[subject] ?? 'none'} (${from}), ${after[subject] ?? 'none'} (${to})`),
  )
}

// Every filesystem of a setup holds one file with this line.
const keptFiles = (machine) => Object.values(machine).filter((fact) => fact.includes('line precious')).length

export function verdictOf(recording) {
  if (!recording.output) return 'refused'
  const pairs = pairsOf(recording)
  if (pairs.length === 0) return 'not compared'
  if (pairs.some(({ before, after }) => keptFiles(after) < keptFiles(before))) return 'loses data'
  return differencesIn(recording).length > 0 ? 'differs' : 'same'
}

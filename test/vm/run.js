// Boots each disk case's input and output with real Ignition in a VM, and compares the machines.
// Usage: npm run test:disks -- [--only PATTERN] [--record] [--fresh]     docs/disks.md describes it.
import fs from 'node:fs'
import { join } from 'node:path'
import { parseArgs } from 'node:util'
import '../helpers/fresh-build.js'
import { bootAll, GUEST_DIRECTORY, IGNITIONS, ignitionsThatRead, needsVm, VM_DIRECTORY } from '../helpers/vm.js'
import {
  CASES,
  differencesIn,
  digestOf,
  inputDigest,
  outputToBoot,
  readRecordings,
  verdictOf,
  writeRecordings,
} from './cases.js'

const CACHE = join(VM_DIRECTORY, 'boots')

function stop(message) {
  console.error(message)
  process.exit(2)
}

function versionOf(path) {
  const { size, mtimeMs } = fs.statSync(path)
  return [path, size, mtimeMs]
}

function guestScripts() {
  const paths = fs.readdirSync(GUEST_DIRECTORY, { recursive: true }).map((name) => join(GUEST_DIRECTORY, name))
  return paths.filter((path) => fs.statSync(path).isFile()).map((path) => fs.readFileSync(path, 'utf8'))
}

/** A boot is repeated only when the VM, Ignition, the setup or the config has changed. */
function cacheFileOf({ ignition, config, setup }) {
  const vm = [versionOf(join(VM_DIRECTORY, 'initrd')), guestScripts()]
  return join(CACHE, `${digestOf([vm, versionOf(ignition.path), config, setup])}.json`)
}

function jobsFor(config, { name, setup }) {
  const ignitions = config ? ignitionsThatRead(config) : []
  return ignitions.map((ignition) => ({ name, ignition, config, setup }))
}

async function bootIntoCache(jobs) {
  const distinctJobs = [...new Map(jobs.map((job) => [cacheFileOf(job), job])).values()]
  fs.mkdirSync(CACHE, { recursive: true })
  let done = 0
  for await (const { job, machine, reason } of bootAll(distinctJobs)) {
    fs.writeFileSync(cacheFileOf(job), JSON.stringify(machine))
    const outcome = reason ? `failed in ${reason}` : 'succeeded'
    console.error(`${++done}/${distinctJobs.length} ${job.name}: ${job.ignition.name} Ignition ${outcome}`)
  }
}

function machinesOf(jobs) {
  return Object.fromEntries(jobs.map((job) => [job.ignition.name, JSON.parse(fs.readFileSync(cacheFileOf(job)))]))
}

const { values: flags } = parseArgs({
  options: { only: { type: 'string', default: '' }, record: { type: 'boolean' }, fresh: { type: 'boolean' } },
})
// Exiting stops the VM and removes its disks.
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => stop('Interrupted.'))

const missing = needsVm().skip
if (missing) stop(`This ${missing}.`)
if (IGNITIONS.some(({ path }) => !path)) stop('Set IGNITION_SPEC2 and IGNITION_SPEC3 to Ignition builds of each major.')

const plans = CASES.filter(({ name }) => new RegExp(flags.only).test(name)).map((given) => {
  const output = outputToBoot(given)
  return { given, output, inputJobs: jobsFor(given.input, given), outputJobs: jobsFor(output, given) }
})
if (plans.length === 0) stop(`No case matches ${flags.only}.`)

const allJobs = plans.flatMap(({ inputJobs, outputJobs }) => [...inputJobs, ...outputJobs])
await bootIntoCache(allJobs.filter((job) => flags.fresh || !fs.existsSync(cacheFileOf(job))))

const recordings = readRecordings()
let failures = 0
for (const { given, output, inputJobs, outputJobs } of plans) {
  const recording = {
    inputDigest: inputDigest(given),
    output,
    inputMachines: machinesOf(inputJobs),
    outputMachines: machinesOf(outputJobs),
  }
  recordings[given.name] = recording

  const verdict = verdictOf(recording)
  const passed = verdict === given.machine
  if (!passed) failures++
  console.log(passed ? `ok ${given.name}: ${verdict}` : `FAILED ${given.name}: ${verdict}, expected ${given.machine}`)
  for (const difference of differencesIn(recording)) console.log(`    ${difference}`)
}
console.log(`${plans.length} cases, ${allJobs.length} Ignition runs, ${failures} failed`)
if (failures > 0) console.log('Nothing is recorded. To rule out a boot that failed by chance, add --fresh.')
else if (flags.record) writeRecordings(recordings)
process.exitCode = failures > 0 ? 1 : 0

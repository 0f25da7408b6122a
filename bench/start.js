import { execFileSync } from 'node:child_process'
import { join } from 'node:path'
import { EXAMPLES, file } from '../test/helpers/files.js'
import { MAIN } from '../test/helpers/processes.js'
import { median, millisecondsOf } from './measure.js'

const ROUNDS = 41
const SMALL_FILE = join(EXAMPLES, 'machineconfigs/50-worker-chrony.yaml')

function timeOf(args) {
  // Extra CA certificates would add the same time to every start, and flatter the ratios.
  const env = { ...process.env, NODE_EXTRA_CA_CERTS: undefined }
  return millisecondsOf(() => execFileSync(process.execPath, args, { env }))
}

export async function start(report) {
  const commands = [[file('empty.mjs', '')], [MAIN, 'version'], [MAIN, 'translate', '--to=3.2', SMALL_FILE]]
  const times = commands.map(() => [])
  for (let round = 0; round < ROUNDS; round++) {
    for (const [index, args] of commands.entries()) times[index].push(await timeOf(args))
  }
  const [bare, version, translate] = times.map(median)
  const compared = (time) => `${time.toFixed(0)} ms, ${(time / bare).toFixed(2)} times`
  report.figure('bare Node, running an empty module', `${bare.toFixed(0)} ms`)
  report.figure('version', compared(version))
  report.figure('translate of a small file', compared(translate))
}

// Measures this server beside bare Node and, if one is given, the Go server. See docs/performance.md.
import { cpus } from 'node:os'
import { parseArgs } from 'node:util'
import { cluster } from './cluster.js'
import { largeValue, manyFiles } from './files.js'
import { fleet } from './fleet.js'
import { limits } from './limits.js'
import { checkDump, checkMustGather } from './must-gather.js'
import { idle, observe } from './observe.js'
import { pools } from './pools.js'
import { firstAnswer, translation } from './rendering.js'
import { repeat } from './repeat.js'
import { stopAll } from './servers.js'
import { soak } from './soak.js'
import { start } from './start.js'
import { hosts, storm } from './storm.js'

const PARTS = {
  repeat,
  'first': firstAnswer,
  translation,
  storm,
  hosts,
  pools,
  'many-files': manyFiles,
  'large-value': largeValue,
  'must-gather': checkMustGather,
  'dump': checkDump,
  fleet,
  limits,
  start,
  cluster,
  observe,
  idle,
  soak,
}

const USAGE = `usage: npm run bench -- [--go BINARY] [--soak-seconds N] [${Object.keys(PARTS).join('|')}]...`

function readArguments() {
  try {
    const { values, positionals } = parseArgs({
      allowPositionals: true,
      options: { 'go': { type: 'string' }, 'soak-seconds': { type: 'string', default: '300' } },
    })
    const soakSeconds = Number(values['soak-seconds'])
    if (positionals.every((name) => Object.hasOwn(PARTS, name)) && soakSeconds > 0)
      return { go: values.go, soakSeconds, names: positionals }
  } catch {
    // The usage explains it.
  }
  console.error(USAGE)
  return process.exit(2)
}

const { names, ...options } = readArguments()
const report = {
  figure: (what, value) => console.log(`  ${what.padEnd(66)} ${value}`),
  goal(what, value, holds) {
    report.figure(`goal: ${what}`, `${value}  ${holds ? 'met' : 'MISSED'}`)
    if (!holds) process.exitCode = 1
  },
}

console.log(`Node ${process.version}, ${cpus().length} x ${cpus()[0].model}`)
if (!options.go) console.log('Without --go, the goals that compare with the Go server are not judged.')
for (const name of names.length > 0 ? names : Object.keys(PARTS)) {
  console.log(`\n${name}`)
  await PARTS[name](report, options)
  await stopAll()
}
process.exit()

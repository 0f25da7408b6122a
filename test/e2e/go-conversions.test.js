import { spawnSync } from 'node:child_process'
import { fileURLToPath } from 'node:url'
import fc from 'fast-check'
import { plain } from '../../dist/src/ignition/config.js'
import { parse } from '../../dist/src/ignition/index.js'
import { needs } from '../helpers/programs.js'
import t from '../helpers/tap.js'
import { configs } from '../ignition/generate.js'
import { migrated, recorded, updatesNodes } from '../machineconfig/migrated.js'

/** The Go server's spec 3 answers, as text, since the operator names a rendered config by its bytes. */
function conversionsByTheGoServer(inputs) {
  const script = fileURLToPath(new URL('go-server.js', import.meta.url))
  const command = [
    '-n',
    'sh',
    '-c',
    'ip link set lo up && exec "$@"',
    'sh',
    process.execPath,
    script,
    process.env.GO_MCS,
  ]
  const run = spawnSync('unshare', command, { input: JSON.stringify(inputs), encoding: 'utf8', maxBuffer: Infinity })
  if (run.status !== 0) throw new Error(run.stderr)
  return JSON.parse(run.stdout)
}

const withGoServer = process.env.GO_MCS
  ? needs('root', 'unshare', 'ip')
  : { skip: 'set GO_MCS to the path of the Go server; see docs/machineconfigs.md' }

if (process.env.GO_MCS) t.setTimeout(300_000)

t.test('the Go server agrees', { ...withGoServer, timeout: 300_000 }, async (t) => {
  const generated = fc.sample(configs(['2.0.0', '2.1.0', '2.2.0'], 0), { seed: 1, numRuns: 1500 })
  const pairs = [...recorded.map(({ config }) => config), ...generated.filter((config) => parse(config).ok)]
    .map((original) => ({ original, result: migrated(original) }))
    .filter(({ result }) => result.config)
  const before = conversionsByTheGoServer(pairs.map(({ original }) => original))
  const after = conversionsByTheGoServer(pairs.map(({ result }) => result.config))

  const isSame = (index) => JSON.stringify(before[index]) === JSON.stringify(after[index])
  t.strictSame(
    before.slice(0, recorded.length).map((config) => config && plain(config)),
    recorded.map(({ converted }) => converted),
  )
  t.strictSame(
    pairs.filter((_, index) => after[index] === null),
    [],
    'the operator takes every result',
  )
  t.strictSame(
    pairs.filter(({ result }, index) => isSame(index) === updatesNodes(result)),
    [],
    'each warning is right',
  )
  const unchanged = pairs.filter((_, index) => isSame(index)).length
  t.ok(unchanged > 100, `${unchanged} of ${pairs.length} keep their bytes`)
})

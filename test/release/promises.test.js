// A release only adds to what earlier ones had, and opens what they stored. Never change the fixtures to pass.
import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { CODES } from '../../dist/src/core/codes.js'
import { directory, EXAMPLES } from '../helpers/files.js'
import { cli } from '../helpers/processes.js'
import { accepting, startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'
import { alertNames, commandsAndFlags, fieldsOf, libraryExports, runningServer } from './surface.js'
import { assertNoneLost, readJson, RELEASES } from './released.js'

t.test('commands, flags, library exports, alerts and error codes', async (t) => {
  assertNoneLost(t, {
    commandsAndFlags: await commandsAndFlags(),
    libraryExports: await libraryExports(),
    alertNames: alertNames(),
    errorCodes: Object.entries(CODES).map(([code, { status }]) => (status ? `${code} ${status}` : code)),
  })
})

t.test('the flags that the help does not list', async (t) => {
  const server = await startServer(t, ['serve', EXAMPLES, '--vmodule=api=2', '--log-flush-frequency=5s'])
  t.equal((await server.get('/config/worker')).status, 200)
})

t.test('routes, metrics, log fields, and the fields of /status and of an error', async (t) => {
  assertNoneLost(t, await runningServer(t))
})

for (const { version, folder } of RELEASES) {
  t.test(`the usage record of ${version} opens whole, and the spec that it retired stays off`, async (t) => {
    const stored = readJson(folder, 'usage.json')
    const stateDir = directory({ 'usage.json': readFileSync(join(folder, 'usage.json')) })
    const flags = [`--state-dir=${stateDir}`, `--policy=${join(folder, 'policy.yaml')}`, '--payload-version=4.20.3']
    const server = await startServer(t, ['serve', EXAMPLES, ...flags])
    const storedFieldsOf = ({ pool, spec, named, first, last, count, clients }) => ({
      pool,
      spec,
      named,
      first,
      last,
      count,
      clients,
    })

    t.strictSame((await server.status()).usage.entries.map(storedFieldsOf), stored.entries)
    t.equal((await server.get('/config/worker', accepting('3.0.0'))).json.code, 'spec-retired')
    await server.stop()
    const rewritten = readJson(stateDir, 'usage.json')
    t.strictSame(rewritten.entries.map(storedFieldsOf), stored.entries)
    t.strictSame(rewritten.retired.specs, ['3.0.0'])
    const refusedBefore = (rewritten.refused ?? []).filter(({ spec }) => spec !== '3.0.0')
    t.strictSame(refusedBefore, stored.refused ?? [])
  })

  t.test(`the export index of ${version} opens, so that a new export replaces its files`, async (t) => {
    const earlier = readJson(folder, 'export/index.json')
    const out = directory({}, join(folder, 'export'))
    const stillThere = () => earlier.files.filter(({ path }) => existsSync(join(out, path))).length
    const hostFlags = earlier.files[0].host ? ['--host', earlier.files[0].host] : []
    t.equal(stillThere(), 3)
    t.equal((await cli(['export', '--from', EXAMPLES, '--specs', '3.4', '--out', out, ...hostFlags])).code, 0)
    t.equal(stillThere(), 0)
    const fields = fieldsOf(readJson(out, 'index.json'))
    t.strictSame(
      fieldsOf(earlier).filter((field) => !fields.includes(field)),
      [],
    )
  })
}

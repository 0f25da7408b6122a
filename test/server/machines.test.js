// What a running server tells of each machine, as machines are fixed, others boot and the server restarts.
import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { directory, EXAMPLES, file, write } from '../helpers/files.js'
import { hostConfig } from '../helpers/hosts.js'
import { cli } from '../helpers/processes.js'
import { NEW_NODE, OLD_NODE, request, startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'

const MAC = '52:54:00:12:34:56'
const FROM = directory({ 'w1.yaml': hostConfig('w1', undefined, MAC) }, EXAMPLES)
const TOKENS = file('tokens', 'right')
const at = (number) => ({ localAddress: `127.0.1.${number}` })
const bearing = (token) => ({ authorization: `Bearer ${token}` })
const RIGHT = bearing('right')
const AS_BROWSER = { accept: 'text/html' }

const serve = (t, stateDir, ...flags) =>
  startServer(t, ['serve', FROM, `--state-dir=${stateDir}`, `--token-file=${TOKENS}`, ...flags])

const statusOf = async (server, query = '', headers = RIGHT) =>
  request(`${server.urls.metrics}/status${query}`, headers)

t.test('a machine that has been fixed stays fixed', async (t) => {
  const policy = `--policy=${file('policy.yaml', { retire: [{ serving: '2.x' }] })}`
  for (const [path, headers, status, why] of [
    ['worker?hostname=w1', NEW_NODE, 503, /the parameter hostname.* Name a host as \?host=NAME/],
    ['worker?host=wroker-0', NEW_NODE, 503, /no host config has this name Add a host config/],
    ['worker?mac=${net0/mac}', NEW_NODE, 503, /neither a name nor a MAC address Correct the URL/],
    ['wroker', NEW_NODE, 503, /^there is no pool wroker; .* Correct the name/],
    ['worker', OLD_NODE, 503, /retired spec 2\.2\.0.* Update the boot image/],
    ['worker?host=w1', { ...NEW_NODE, ...bearing('wrong') }, 511, /does not know the token.* Add the token/],
    ['worker?host=w1', { ...NEW_NODE, authorization: '' }, 401, /has no token Send it/],
  ]) {
    await t.test(`${status} for ${path}`, async (t) => {
      const stateDir = directory()
      const first = await serve(t, stateDir, policy)
      t.equal((await first.get(`/config/${path}`, { ...RIGHT, ...headers }, at(1))).status, status)
      const before = await first.status(RIGHT)
      t.equal(before.waiting.length, status >= 500 ? 1 : 0)
      t.match(`${before.machines[0].why} ${before.machines[0].remedy}`, why)

      await first.get('/config/worker?host=w1', { ...NEW_NODE, ...RIGHT }, at(1))
      for (let other = 2; other < 9; other++) await first.get('/config/worker', { ...NEW_NODE, ...RIGHT }, at(other))
      async function assertFixed(server) {
        const { waiting, findings, machines } = (await statusOf(server, '?q=127.0.1.1')).json
        t.strictSame(waiting, [])
        t.match(machines, { length: 1, 0: { state: 'served', host: 'w1', requests: { length: 2 } } })
        const warnings = findings.filter(({ severity, message }) => severity === 'warning' && message.includes('127.'))
        t.match(warnings, headers === OLD_NODE ? { length: 1, 0: { message: /that is over/ } } : { length: 0 })
        t.notMatch((await statusOf(server, '', { ...RIGHT, ...AS_BROWSER })).text, /id="trouble"/)
      }
      await assertFixed(first)
      await first.stop()
      await assertFixed(await serve(t, stateDir, policy))
    })
  }
})

t.test('every machine that waits is counted, and is on one of the pages', async (t) => {
  const server = await startServer(t, ['serve', FROM])
  for (let number = 1; number <= 152; number++) await server.get('/config/gpu', NEW_NODE, at(number))
  const pages = await Promise.all([1, 2, 3, 4].map((page) => statusOf(server, `?waiting=${page}`, AS_BROWSER)))
  t.match(pages[0].text, /152 machines waiting for a config/)
  const sections = pages.map(({ text }) => /<section id="waiting">.*?<\/section>/s.exec(text)[0])
  t.equal(new Set(sections.join().match(/127\.0\.1\.\d+/g)).size, 152)
  for (const page of ['0', '-1', 'x', '1e99', '1&waiting=2'])
    t.match((await statusOf(server, `?waiting=${page}`, AS_BROWSER)).text, /Rows \d+ to \d+ of 152/)
  t.equal((await statusOf(server, '?format=json&q=gpu', AS_BROWSER)).json.waiting.length, 152)
})

t.test("an admin's mistyped curl is no trouble", async (t) => {
  const server = await startServer(t, ['serve', FROM])
  for (const path of ['wroker', 'worker?host=w2'])
    t.equal((await server.get(`/config/${path}`, { 'user-agent': 'curl/8' })).status, 404)
  t.strictSame((await server.status()).waiting, [])
  t.notMatch((await statusOf(server, '', AS_BROWSER)).text, /id="trouble"/)
})

t.test('the record names every old machine, and `why` finds any machine in the state directory', async (t) => {
  const stateDir = directory()
  const server = await serve(t, stateDir)
  await server.get('/config/worker?host=w1&pretty', { ...NEW_NODE, ...RIGHT }, at(100))
  await server.get('/config/worker?s3cret=s3cret', { ...NEW_NODE, ...RIGHT }, at(101))
  const numbers = [2, 3, 4, 5, 6, 7, 8, 9, ...Array(20).fill(1)]
  for (const number of numbers) await server.get('/config/worker', { ...OLD_NODE, ...RIGHT }, at(number))
  for (let number = 10; number < 20; number++) await server.get('/config/worker', { ...NEW_NODE, ...RIGHT }, at(number))
  const { usage, spec2 } = await server.status(RIGHT)
  t.equal(usage.entries.find(({ spec }) => spec === '2.2.0').clients.length, 9)
  t.notMatch(spec2.message, /up to/)
  await server.stop()

  t.notMatch(readFileSync(join(stateDir, 'machines.json'), 'utf8'), /s3cret/)
  for (const [asked, ...flags] of [['127.0.1.100'], ['w1', '--from', FROM], [MAC.replaceAll(':', '-')]]) {
    const { stdout } = await cli(['why', asked, '--state-dir', stateDir, '--json', ...flags])
    const fetch = JSON.parse(stdout).steps.find(({ step }) => step === 'fetch')
    t.match(fetch, { state: 'ok', detail: /^127\.0\.1\.100 asked for pool worker in spec 3/ }, asked)
  }
})

t.test('a table that cannot be read is kept aside, and nodes boot all the same', async (t) => {
  const stateDir = directory()
  write(join(stateDir, 'machines.json'), '{"version": 1, "fet')
  t.match((await cli(['why', '10.0.0.1', '--state-dir', stateDir])).stdout, /machines\.json cannot be read/)
  const server = await serve(t, stateDir)
  t.equal((await server.get('/config/worker', { ...NEW_NODE, ...RIGHT })).status, 200)
  await server.stop()
  const aside = readdirSync(stateDir).find((name) => name.startsWith('machines.json.damaged-'))
  t.equal(readFileSync(join(stateDir, aside), 'utf8'), '{"version": 1, "fet')
  t.equal((await (await serve(t, stateDir)).status(RIGHT)).boots.length, 1)
})

t.test('a browser whose user cancels the prompt is told what to give', async (t) => {
  const { status, headers, text } = await statusOf(await serve(t, directory()), '', AS_BROWSER)
  t.strictSame([status, headers['content-type']], [401, 'text/html; charset=utf-8'])
  t.match(headers['www-authenticate'], /^Basic/)
  t.match(text, /give a token from the token file as the password/)
})

import { rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { directory, EXAMPLES, write } from '../helpers/files.js'
import { machineConfig, pool, textFile, textOf, withFiles } from '../helpers/manifests.js'
import { NEW_NODE, startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'
import { until } from '../helpers/wait.js'

t.test('answers follow the files', async (t) => {
  const manifests = directory({}, EXAMPLES)
  const server = await startServer(t, ['serve', manifests, '--default-spec', '3.2'])
  const note = join(manifests, 'new/deep/note.yaml')
  const noteIs = (text) =>
    server.until('/config/worker', {}, ({ status, json }) => status === 200 && textOf(json, '/etc/note') === text)
  const fails = () => server.until('/config/worker', {}, ({ status }) => status === 500)
  const writeNote = (text, more) =>
    write(note, machineConfig('70-note', 'worker', withFiles(textFile('/etc/note', text, more))))
  t.equal((await server.get('/config/master')).json.ignition.version, '3.2.0')

  for (const text of ['added', 'edited']) {
    writeNote(text)
    t.ok(await noteIs(text), text)
  }

  writeNote('broken', { path: 'etc/note' })
  t.match((await fails()).json, { code: /^invalid-input$/, cause: /note\.yaml:\d+: .*storage\.files\.0\.path/ })
  t.equal((await server.get('/config/master')).status, 200, 'a pool that cannot depend on it is served')
  t.equal(await server.metric('mcs_input_errors'), 1)
  t.ok(await until(() => server.log().some(({ level, msg }) => level === 50 && msg.includes('note.yaml'))))

  write(note, 'kind: [MachineConfig')
  t.match(
    (await server.until('/config/master', {}, ({ status }) => status === 500)).json.cause,
    /note\.yaml/,
    'a file that might hold anything stops every merged pool',
  )

  writeNote('fixed')
  t.ok(await noteIs('fixed'))
  t.equal(await server.metric('mcs_input_errors'), 0)

  writeFileSync(note, '')
  t.match((await fails()).json.cause, /is empty/, 'a file that is being written is not taken as gone')

  rmSync(note)
  t.ok(await noteIs(undefined))
  await server.get('/config/master')
  t.equal(
    await server.metric('mcs_render_duration_seconds_count', { pool: 'master' }),
    1,
    'master, whose inputs are the same as before, was not rendered again',
  )
})

t.test('while the inputs change, every answer is wholly one version', async (t) => {
  const version = (number) =>
    machineConfig('both', 'worker', withFiles(textFile('/etc/a', `v${number}`), textFile('/etc/b', `v${number}`)))
  const manifests = directory({ 'pool.json': pool('worker'), 'both.json': version(0) })
  const server = await startServer(t, ['serve', manifests])
  const seen = new Set(['v0 v0'])
  for (let number = 1; number <= 3; number++) {
    write(join(manifests, 'both.json'), version(number))
    await server.until('/config/worker', NEW_NODE, ({ json }) => {
      seen.add(`${textOf(json, '/etc/a')} ${textOf(json, '/etc/b')}`)
      return seen.has(`v${number} v${number}`)
    })
  }
  t.strictSame([...seen], ['v0 v0', 'v1 v1', 'v2 v2', 'v3 v3'])
})

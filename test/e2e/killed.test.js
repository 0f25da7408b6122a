import { readdirSync, readFileSync, watch } from 'node:fs'
import { join } from 'node:path'
import { directory, EXAMPLES } from '../helpers/files.js'
import { cli } from '../helpers/processes.js'
import { OLD_NODE, startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'

const serve = (t, flags) => startServer(t, ['serve', EXAMPLES, ...flags], { ownProcess: true })
const recordIn = (state) => JSON.parse(readFileSync(join(state, 'usage.json'), 'utf8'))

t.test('kill -9 during writes leaves a record that opens', async (t) => {
  const state = directory()
  let count = 0
  for (let round = 0; round < 4; round++) {
    const server = await serve(t, ['--state-dir', state])
    // The first change in the directory is the start of a write.
    const watcher = watch(state, () => server.child.kill('SIGKILL'))
    await server.get('/config/worker', OLD_NODE).catch(() => undefined)
    await server.ended
    watcher.close()
    const after = recordIn(state).entries[0]?.count ?? 0
    t.ok(after >= count, 'nothing that was written is lost')
    count = after
  }
  const server = await serve(t, ['--state-dir', state])
  t.notMatch((await server.condition('Spec2InUse')).message, 'cannot be')
  t.strictSame(
    readdirSync(state).filter((name) => name.includes('damaged')),
    [],
  )
})

function quietState() {
  const [watchedSince, watchedUntil] = [Date.now() - 50 * 86_400_000, Date.now()].map((time) =>
    new Date(time).toISOString(),
  )
  return directory({
    'usage.json': { version: 1, watchedSince, watchedUntil, retired: { policy: '', specs: [] }, entries: [] },
  })
}

t.test('spec 2 that was served and never written is no yes', async (t) => {
  for (const [name, options, signal] of [
    ['killed at once', { ownProcess: true }, 'SIGKILL'],
    ['stopped while no file can grow', { through: ['sh', '-c', 'ulimit -f 0; exec "$@"', 'sh'] }, 'SIGTERM'],
  ]) {
    const flags = ['--state-dir', quietState()]
    const server = await startServer(t, ['serve', EXAMPLES, ...flags], options)
    t.equal((await server.get('/config/worker', OLD_NODE)).status, 200)
    await server.stop(signal)
    const { stdout } = await cli(['check', '--json', `--from=${EXAMPLES}`, ...flags])
    t.match(JSON.parse(stdout).spec2.answer, /^(unknown|no)$/, `check: ${name}`)
    t.match((await (await serve(t, flags)).status()).spec2.answer, /^(unknown|no)$/, name)
  }
  t.equal((await (await serve(t, ['--state-dir', quietState()])).status()).spec2.answer, 'yes')
})

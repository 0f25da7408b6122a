import { readdirSync, readFileSync, watch } from 'node:fs'
import { join } from 'node:path'
import { directory, EXAMPLES } from '../helpers/files.js'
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

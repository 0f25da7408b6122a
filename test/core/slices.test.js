import { inSlices } from '../../dist/src/core/tasks.js'
import t from '../helpers/tap.js'

t.test('work in slices lets other work run in between', async (t) => {
  const events = []
  const blockFor = (milliseconds) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, milliseconds)
  setImmediate(() => events.push('request'))
  await inSlices(['first', 'second'], (item) => {
    blockFor(20)
    events.push(item)
  })
  t.strictSame(events, ['first', 'request', 'second'])
})

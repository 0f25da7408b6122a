import { limitedWarnings } from '../../dist/src/telemetry/log.js'
import t from '../helpers/tap.js'

t.test('warnings are limited for each subject and in all, and say how many were left out', async (t) => {
  let now = 0
  const lines = []
  const warn = limitedWarnings({ warn: (line) => lines.push(line) }, 'message', () => now)
  for (const subject of ['a', 'a', 'a', 'b']) warn(subject, { subject })
  t.strictSame(lines, [
    { subject: 'a', suppressed: 0 },
    { subject: 'b', suppressed: 2 },
  ])
  for (let count = 0; count < 100; count++) warn(String(count), {})
  t.equal(lines.length, 20)
  now = 60_000
  warn('a', { subject: 'a' })
  t.strictSame(lines.at(-1), { subject: 'a', suppressed: 82 })
})

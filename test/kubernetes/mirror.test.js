import { Mirror } from '../../dist/src/kubernetes/mirror.js'
import {
  closes,
  line,
  list,
  mockApi,
  object,
  sends,
  silent,
  status,
  TIMING,
  unanswered,
} from '../helpers/kubernetes-mock.js'
import t from '../helpers/tap.js'
import { until } from '../helpers/wait.js'

/** Answers calls in the order of `script`, and waits for the first call after it. */
async function play(t, script, { timing, optional, before } = {}) {
  const answers = [...script]
  const mock = await mockApi(t, (response) => (answers.shift() ?? unanswered)(response))
  before?.(mock)
  const seen = []
  const mirror = new Mirror(
    mock.api,
    { path: '/things', project: ({ metadata }) => metadata.name, optional },
    () => seen.push(mirror.values.join()),
    mock.log,
    { ...TIMING, ...timing },
  )
  t.teardown(() => mirror.close())
  await until(() => mock.calls.length > script.length)
  return { ...mock, mirror, seen }
}

for (const [fault, answers, cause, timing] of [
  ['410 as an event', [sends(line('ERROR', { code: 410, message: 's3cret' }))]],
  ['410 as a status', [status(410)]],
  ['410 between pages', [status(410), list(['x'], { continue: 'next' }), status(410)]],
  ['a watch that stalls', [silent], /stalled/, { watchSeconds: 1 }],
  ['a watch that is never answered', [unanswered], /no answer in time/, { watchSeconds: 1 }],
  ['a watch that sends rubbish', [sends('{"s3cret\n')], /cut short/],
  ['a list that is cut short', [status(410), closes('{"items": ["s3cret')], /not JSON/],
  ['500, again and again', [status(410), status(500), status(500), status(500)], /500/],
  ['403 from an API server that is starting', [status(410), status(403), status(403)], /403/],
]) {
  t.test(`after ${fault} it lists again, and keeps what it had until then`, async (t) => {
    const { mirror, seen, logged } = await play(t, [list(['a']), answers, list(['b'])].flat(), {
      timing,
      optional: 'nothing',
    })
    t.strictSame(seen, ['a', 'b'])
    t.equal(mirror.outage, undefined)
    t.strictSame(
      logged.map((entry) => cause?.test(entry.cause)),
      cause ? [true] : [],
    )
    t.notMatch(JSON.stringify(logged), 's3cret')
  })
}

t.test('a watch that closes at once is not opened again without a list and a growing pause', async (t) => {
  const { calls } = await play(t, Array.from({ length: 4 }, () => [list(['a']), closes('')]).flat(), {
    timing: { firstRetryMs: 40, longestRetryMs: 10_000 },
  })
  t.ok(calls[8].at - calls[7].at > 200)
})

t.test('429 is not retried before Retry-After', async (t) => {
  const { calls, seen } = await play(t, [status(429, { 'retry-after': '1' }), list(['a'])])
  t.ok(calls[1].at - calls[0].at > 900)
  t.strictSame(seen, ['a'])
})

t.test('its own token is read again when it has expired', async (t) => {
  const { calls } = await play(t, [list(['a']), status(401), list(['a'])], { before: ({ rotate }) => rotate('second') })
  t.strictSame(
    calls.map(({ token }) => token),
    ['Bearer first', 'Bearer first', 'Bearer second', 'Bearer second'],
  )
})

t.test('a list shows only after its last page, and a watch goes on from its last bookmark', async (t) => {
  const events =
    line('ADDED', object('c', '8')) + line('DELETED', object('a', '9')) + line('BOOKMARK', object('', '10'))
  const { calls, seen } = await play(t, [
    list(['a'], { continue: 'next' }),
    list(['b'], { resourceVersion: '7' }),
    (response) => setTimeout(() => response.end(events), 700),
  ])
  t.strictSame(seen, ['a,b', 'a,b,c', 'b,c'])
  const places = calls.map((call) => call.continue ?? call.resourceVersion)
  t.strictSame(places, [undefined, 'next', '7', '10'])
  t.strictSame([calls[0].limit, calls[2].watch, calls[2].allowWatchBookmarks], ['50', 'true', 'true'])
})

t.test('something optional that stays denied is given up', async (t) => {
  const { mirror, seen } = await play(t, [list(['a']), status(410), ...Array(8).fill(status(403))], {
    optional: 'nothing',
    timing: { absentRetryMs: 50 },
  })
  t.strictSame([seen, mirror.outage], [['a', ''], undefined])
  t.strictSame([mirror.absence, mirror.absenceStatus], ['GET /things: the API server answered 403 Forbidden', 403])
})

t.test('closing ends the watch', async (t) => {
  let isOpen = true
  const watch = (response) => response.on('close', () => (isOpen = false)).flushHeaders()
  const { api, calls, log, logged } = await mockApi(t, (response, call) => (call.watch ? watch : list(['a']))(response))
  const mirror = new Mirror(api, { path: '/things', project: String }, () => undefined, log, TIMING)
  await until(() => calls.length === 2)
  mirror.close()
  await until(() => !isOpen)
  t.strictSame([calls.length, logged, mirror.outage], [2, [], undefined])
})

import { Mirror } from '../../dist/src/kubernetes/mirror.js'
import { closes, line, list, mockApi, object, sends, silent, status, unanswered } from '../helpers/kubernetes-mock.js'
import t from '../helpers/tap.js'
import { MIRROR_TIMING } from '../helpers/timings.js'
import { until } from '../helpers/wait.js'

/** Answers calls in the order of `script`, and waits for the first call after it. */
async function play(t, script, { timing, optional, before, last = unanswered } = {}) {
  const answers = [...script]
  const mock = await mockApi(t, (response) => (answers.shift() ?? last)(response), timing)
  before?.(mock)
  const seen = []
  const mirror = new Mirror(
    mock.api,
    { path: '/things', project: ({ metadata }) => metadata.name, optional },
    () => seen.at(-1) === mirror.values.join() || seen.push(mirror.values.join()),
    mock.log,
  )
  t.teardown(() => mirror.close())
  await until(() => mock.calls.length > script.length)
  return { ...mock, mirror, seen }
}

for (const [fault, answers, cause] of [
  ['410 as an event', [sends(line('ERROR', { code: 410, message: 's3cret' }))]],
  ['410 as a status', [status(410)]],
  ['410 between pages', [status(410), list(['x'], { continue: 'next' }), status(410)]],
  ['a list that is cut short', [status(410), closes('{"items": ["s3cret')], /not JSON/],
  ['500, again and again', [status(410), status(500), status(500), status(500)], /500/],
  ['403 from an API server that is starting', [status(410), status(403), status(403)], /403/],
]) {
  t.test(`after ${fault} it lists again, and keeps what it had until then`, async (t) => {
    const { mirror, seen, logged } = await play(t, [list(['a']), answers, list(['b'])].flat(), {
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

for (const [fault, answer, cause] of [
  ['a watch that is silent', silent],
  ['a watch that is never answered', unanswered, /cannot reach/],
  ['a watch that sends rubbish', sends('{"s3cret\n'), /cut short/],
  ['a watch that fails with 503', status(503), /503/],
]) {
  t.test(`after ${fault} it resumes from its last version, without a list`, async (t) => {
    const timing = [silent, unanswered].includes(answer) ? { silenceMs: 1000 } : {}
    const { calls, logged } = await play(t, [list(['a']), answer], { timing })
    t.strictSame([calls[2].watch, calls[2].resourceVersion], ['true', '1'])
    t.equal(cause?.test(logged[0].cause) ?? logged[0], cause && true)
    t.notMatch(JSON.stringify(logged), 's3cret')
  })
}

t.test('an outage ends when a resumed watch has lasted', async (t) => {
  const { mirror } = await play(t, [list(['a']), status(503), status(503)], { last: silent })
  t.match(mirror.outage.cause, '503')
  t.ok(await until(() => !mirror.outage))
})

t.test('a watch that closes at once is opened again only after a growing pause', async (t) => {
  const { calls } = await play(t, [list(['a']), ...Array(4).fill(closes(''))], {
    timing: { firstRetryMs: 40, longestRetryMs: 10_000 },
  })
  t.ok(calls[5].at - calls[4].at > 200)
})

t.test('429 is not retried before Retry-After', async (t) => {
  const { calls, seen } = await play(t, [status(429, { 'retry-after': '1' }), list(['a'])])
  t.ok(calls[1].at - calls[0].at > 900)
  t.strictSame(seen, ['a'])
})

t.test('its own token is read again when it has expired', async (t) => {
  const { calls } = await play(t, [list(['a']), status(401)], { before: ({ rotate }) => rotate('second') })
  t.strictSame(
    calls.map(({ token }) => token),
    ['Bearer first', 'Bearer first', 'Bearer second'],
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
  t.strictSame([calls[0].limit, calls[2].watch, calls[2].allowWatchBookmarks], ['500', 'true', 'true'])
  t.ok(calls[2].timeoutSeconds >= MIRROR_TIMING.watchSeconds)
})

t.test('something optional that stays denied is given up', async (t) => {
  const { mirror, seen } = await play(t, [list(['a']), status(410), ...Array(8).fill(status(403))], {
    optional: 'nothing',
    timing: { deniedMs: 50, absentRetryMs: 50 },
  })
  t.strictSame([seen, mirror.outage], [['a', ''], undefined])
  t.strictSame(
    [mirror.denial.message, mirror.denial.status],
    ['GET /things: the API server answered 403 Forbidden', 403],
  )
})

t.test('closing ends the watch', async (t) => {
  let isOpen = true
  const watch = (response) => response.on('close', () => (isOpen = false)).flushHeaders()
  const { api, calls, log, logged } = await mockApi(t, (response, call) => (call.watch ? watch : list(['a']))(response))
  const mirror = new Mirror(api, { path: '/things', project: String }, () => undefined, log)
  await until(() => calls.length === 2)
  mirror.close()
  await until(() => !isOpen)
  t.strictSame([calls.length, logged, mirror.outage], [2, [], undefined])
})

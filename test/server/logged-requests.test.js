import { logRequests, measureRequests } from '../../dist/src/telemetry/requests.js'
import { Recorder } from '../../dist/src/usage/recorder.js'
import { Metrics } from '../../dist/src/telemetry/metrics.js'
import { sample } from '../helpers/server.js'
import t from '../helpers/tap.js'
import { sleep } from '../helpers/wait.js'

const HOUR_MS = 3_600_000
const REQUEST = {
  client: { address: '192.0.2.7', agent: 'Ignition/0.33.0' },
  pool: 'worker',
  poolExists: true,
  spec: '2.2.0',
  negotiation: 'accept',
  isSpec2: true,
  server: 'machine-config-server-abcde',
}

t.test('a spec 2 request in a log counts at its own time, and only a recent one fires the alert', async (t) => {
  const metrics = new Metrics()
  const lines = []
  const pushed = []
  const log = { warn: (line) => lines.push(line) }
  const recorder = new Recorder()
  logRequests(recorder, log)
  measureRequests(recorder, metrics, { spec2Requested: (...alert) => pushed.push(alert) })
  const observe = (request) => recorder.logged(request)
  const recent = Date.now() - HOUR_MS / 2

  observe({ ...REQUEST, time: recent })
  observe({ ...REQUEST, time: recent - HOUR_MS })
  observe({ ...REQUEST, time: recent - HOUR_MS, pool: 'invented', poolExists: false })
  observe({ ...REQUEST, time: Date.now(), spec: '3.4.0', isSpec2: false })

  const text = await metrics.registry.metrics()
  t.equal(sample(text, 'mcs_spec2_requests_total', { pool: 'worker' }), 2)
  t.equal(sample(text, 'mcs_spec2_requests_total', { pool: 'unknown' }), 1)
  t.equal(sample(text, 'mcs_spec2_last_request_timestamp_seconds', { pool: 'worker' }), recent / 1000)
  t.strictSame(pushed, [['worker', 'accept', recent]])
  t.strictSame(
    lines.map(({ server, requestedAt }) => [server, requestedAt]),
    [[REQUEST.server, new Date(recent).toISOString()]],
  )
})

t.test('a request from a clock that was ahead counts from the next scrape, not from its own time', async (t) => {
  const metrics = new Metrics()
  const lastRequest = async () => sample(await metrics.registry.metrics(), 'mcs_spec2_last_request_timestamp_seconds')
  metrics.spec2Requested('worker', 'accept', Date.now() + 1000 * HOUR_MS)
  const first = await lastRequest()
  t.ok(first <= Date.now() / 1000)
  await sleep(5)
  t.equal(await lastRequest(), first)
})

// An API server for faults that a real one cannot be made to show when a test wants them.
import { once } from 'node:events'
import { createServer } from 'node:https'
import { dirname, join } from 'node:path'
import { Api } from '../../dist/src/kubernetes/api.js'
import { certificate } from './certificates.js'
import { directory, write } from './files.js'
import { kubeconfigOf } from './kubernetes.js'
import { MIRROR_TIMING, setTiming } from './timings.js'

const TIMING = {
  watchSeconds: 600,
  silenceMs: 600_000,
  pollMs: 50,
  firstRetryMs: 10,
  longestRetryMs: 40,
  deniedMs: 600_000,
  absentRetryMs: 600_000,
}
const tls = await certificate()

export const object = (name, resourceVersion = '1') => ({ metadata: { name, resourceVersion } })
export const line = (type, value) => `${JSON.stringify({ type, object: value })}\n`

// The ways to answer a call.
export const list = (names, metadata) => (response) =>
  response.end(
    JSON.stringify({ items: names.map((name) => object(name)), metadata: { resourceVersion: '1', ...metadata } }),
  )
export const status = (code, headers) => (response) => response.writeHead(code, headers).end('s3cret')
export const sends = (text) => (response) => response.write(text)
export const closes = (text) => (response) => response.end(text)
export const silent = (response) => response.flushHeaders()
export const unanswered = () => undefined

export async function mockApi(t, answer, timing) {
  setTiming(t, MIRROR_TIMING, { ...TIMING, ...timing })
  const calls = []
  const server = createServer(tls, (request, response) => {
    const { pathname, searchParams } = new URL(request.url, 'https://localhost')
    calls.push({
      ...Object.fromEntries(searchParams),
      pathname,
      token: request.headers.authorization,
      at: performance.now(),
    })
    answer(response, calls.at(-1))
  }).listen(0, '127.0.0.1')
  await once(server, 'listening')
  t.teardown(() => server.close().closeAllConnections())
  const kubeconfig = {
    ...kubeconfigOf(`https://127.0.0.1:${server.address().port}`, tls.cert),
    users: [{ name: 'test', user: { tokenFile: 'token' } }],
  }
  const path = join(directory({ kubeconfig, token: 'first\n' }), 'kubeconfig')
  const logged = []
  const keep = (fields, msg) => logged.push({ ...fields, msg })
  return {
    api: await Api.connect(path),
    calls,
    logged,
    log: { warn: keep, info: keep },
    rotate: (token) => write(join(dirname(path), 'token'), token),
  }
}

import { EventEmitter } from 'node:events'
import { directory } from './files.js'
import { launch } from './processes.js'
import { program } from './programs.js'
import { until } from './wait.js'

const FLAGS = [
  '--headless',
  '--disable-gpu',
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
  '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
  '--remote-debugging-pipe',
]

/** Chromium's DevTools protocol over descriptors 3 and 4: JSON messages, each ended by a NUL. */
function connect({ stdio: [, , , requests, answers] }, events) {
  const pending = []
  let unread = ''
  answers.setEncoding('utf8').on('data', (chunk) => {
    const messages = (unread + chunk).split('\0')
    unread = messages.pop()
    for (const { id, result, error, method, params } of messages.map((message) => JSON.parse(message))) {
      if (method) events.emit(method, params)
      else if (error) pending[id]?.reject(new Error(error.message))
      else pending[id]?.resolve(result)
    }
  })
  return (method, params, sessionId) =>
    new Promise((resolve, reject) => {
      const id = pending.push({ resolve, reject }) - 1
      requests.write(`${JSON.stringify({ id, method, params, sessionId })}\0`)
    })
}

/** One tab of a headless Chromium that ends with the test. */
export async function openBrowser(t) {
  const flags = [...FLAGS, `--user-data-dir=${directory()}`, ...(process.getuid() === 0 ? ['--no-sandbox'] : [])]
  const chromium = launch(program('chromium'), flags, { stdio: Array(5).fill('pipe') })
  t.teardown(() => chromium.stop())
  const events = new EventEmitter()
  const call = connect(chromium.child, events)
  const { targetId } = await call('Target.createTarget', { url: 'about:blank' })
  const { sessionId } = await call('Target.attachToTarget', { targetId, flatten: true })
  const send = (method, params) => call(method, params, sessionId)

  /** Runs a function in the page, and returns what it returns. */
  async function evaluate(inPage, ...args) {
    const expression = `(${inPage})(...${JSON.stringify(args)})`
    const { result, exceptionDetails } = await send('Runtime.evaluate', { expression, returnByValue: true })
    if (exceptionDetails) throw new Error(result.description)
    return result.value
  }

  async function visit(url, { width, height, scheme = 'light' }) {
    await send('Emulation.setEmulatedMedia', { features: [{ name: 'prefers-color-scheme', value: scheme }] })
    await send('Emulation.setDeviceMetricsOverride', { width, height, deviceScaleFactor: 1, mobile: false })
    await evaluate(() => (globalThis.isLeft = true))

    await send('Page.navigate', { url })
    await until(() => evaluate(() => !globalThis.isLeft && document.readyState === 'complete'), 'the page to load')
  }

  /** The text that a reader sees in each element that the selector matches. */
  const textsOf = (selector) =>
    evaluate((query) => [...document.querySelectorAll(query)].map((element) => element.innerText), selector)

  /** Types a password each time that the browser asks for one. */
  function answerPrompts(nextPassword) {
    events.on(
      'Fetch.requestPaused',
      ({ requestId }) => void send('Fetch.continueRequest', { requestId }).catch(() => undefined),
    )
    events.on('Fetch.authRequired', ({ requestId }) => {
      const authChallengeResponse = { response: 'ProvideCredentials', username: 'anyone', password: nextPassword() }
      void send('Fetch.continueWithAuth', { requestId, authChallengeResponse })
    })
    return send('Fetch.enable', { handleAuthRequests: true })
  }

  return { answerPrompts, evaluate, visit, textsOf }
}

import { join } from 'node:path'
import { openBrowser } from '../helpers/browser.js'
import { directory, EXAMPLES, file, write } from '../helpers/files.js'
import { LUKS, machineConfig, pool, textFile, withFiles } from '../helpers/manifests.js'
import { needs } from '../helpers/programs.js'
import { NEW_NODE, OLD_NODE, request, startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'
import { until } from '../helpers/wait.js'

const HOSTILE = 'Ignition/"></td><script>document.title="taken"</script><img src=/x onerror=alert(1)>&amp;'
const LONG_NAME = `Edge${'x'.repeat(59)}`
const NAMES = [LONG_NAME, 'luks', 'typo', 'worker', ...Array.from({ length: 26 }, (_, index) => `zone-${index}`)]
const PHONE = { width: 390, height: 844 }
const DESKTOP = { width: 1280, height: 800 }

const poolFiles = (name) => [
  [`${name}-pool.yaml`, pool(name)],
  [`${name}.yaml`, machineConfig(`50-${name.toLowerCase()}`, name, name === 'luks' ? LUKS : withFiles())],
]

const from = directory(Object.fromEntries(NAMES.flatMap(poolFiles)))
const policy = file('policy.yaml', { quietFor: '1s' })
const flags = ['--state-dir', directory(), '--policy', policy, '--payload-version=4.21.0']
const server = await startServer(t, ['serve', from, ...flags])
const statusUrl = `${server.urls.metrics}/status`

t.test('only a browser gets the page', async (t) => {
  for (const [accept, type] of [
    [undefined, 'application/json'],
    ['*/*', 'application/json'],
    ['application/json, text/plain, */*', 'application/json'],
    ['text/html;q=0.5, application/json', 'application/json'],
    ['text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8', 'text/html'],
  ]) {
    const { headers } = await request(statusUrl, accept && { accept })
    t.equal(headers['content-type'], `${type}; charset=utf-8`, accept)
    t.equal(headers['content-security-policy'], "default-src 'none'; style-src 'unsafe-inline'")
  }
})

t.test('in a browser, with 30 pools', needs('chromium'), async (t) => {
  const browser = await openBrowser(t)
  const { textsOf } = browser

  await t.test('all is well', async (t) => {
    await until(async () => (await server.status()).spec2.answer === 'yes')
    await browser.visit(server.urls.metrics, DESKTOP)
    t.strictSame(await textsOf('#trouble li, .card.good strong'), ['Yes.'])
    t.strictSame(await textsOf('#spec2 code'), ['retire: [{serving: 2.x}]'])
  })

  await t.test('a broken pool takes the green away', async (t) => {
    write(join(from, 'typo.yaml'), machineConfig('50-typo', 'typo', withFiles(textFile('etc/motd', 's3cret'))))
    await until(async () => (await server.condition('Degraded')).status === 'True')
    await browser.visit(statusUrl, DESKTOP)
    t.strictSame(await textsOf('#trouble li'), ['1 pool cannot be served: typo', '1 error to fix'])
    t.strictSame(await textsOf('.card.good'), [])
  })

  await t.test('old nodes wait, and block the upgrade', async (t) => {
    write(policy, { retire: [{ serving: '2.x', in: '4.22' }] })
    await server.get('/config/luks', OLD_NODE, { localAddress: '127.0.0.2' })
    await server.get('/config/typo', OLD_NODE, { localAddress: '127.0.0.3' })
    await server.get(`/config/${LONG_NAME}`, { ...OLD_NODE, 'user-agent': HOSTILE })
    for (const name of NAMES.slice(3)) await server.get(`/config/${name}`, NEW_NODE)
    await until(async () => (await server.status()).blockers.length === 3)
    await browser.visit(statusUrl, DESKTOP)

    t.strictSame(await textsOf('#trouble li'), [
      '1 pool cannot be served: typo',
      '2 machines waiting for a config',
      'The next minor upgrade is blocked: 3 blockers',
      '1 error to fix',
    ])
    t.strictSame(await textsOf('#spec2 strong'), ['Not yet.'])
    t.strictSame(await textsOf('#blockers td:first-child'), Array(3).fill('blocker'))
    t.strictSame(await textsOf('#waiting td:first-child'), ['127.0.0.3', '127.0.0.2'])
    t.equal((await textsOf('#waiting time')).length, 2)
    t.strictSame((await textsOf('#clients td[data-head=Pool]')).slice(0, 3), [LONG_NAME, 'typo', 'luks'])
    t.equal((await textsOf('#clients td[data-head=Agent]'))[0], HOSTILE, 'what a client sent stays text')

    const page = await browser.evaluate(() => ({
      title: document.title,
      active: document.querySelectorAll('script, img, link, iframe, object').length,
      deadLinks: [...document.links].filter(({ hash }) => hash && !document.querySelector(hash)).length,
      showsContents: document.documentElement.outerHTML.includes('s3cret'),
    }))
    t.strictSame(page, { title: 'Machine Config Server', active: 0, deadLinks: 0, showsContents: false })
  })

  await t.test('nothing leaves the screen, and trouble is on the first one', async (t) => {
    for (const screen of [PHONE, { width: 820, height: 1180 }, DESKTOP]) {
      await browser.visit(statusUrl, screen)
      const layout = await browser.evaluate(() => ({
        overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
        answerIsInView: document.querySelector('#spec2 strong').getBoundingClientRect().bottom < innerHeight,
        blockersAreNear: document.querySelector('#blockers').offsetTop < 1.5 * innerHeight,
      }))
      t.strictSame(layout, { overflow: 0, answerIsInView: true, blockersAreNear: true }, `at ${screen.width} px`)
    }
  })

  await t.test('a pool whose own file is broken stays in the table', async (t) => {
    write(join(from, `${LONG_NAME}-pool.yaml`), 'a: [')
    await until(async () => (await server.status()).pools.every(({ config }) => !config))
    await browser.visit(statusUrl, DESKTOP)
    t.strictSame(await textsOf('#pools b'), NAMES.toSorted())
  })
})

t.test(
  'a browser asks for the token, asks again after a wrong one, and shows the page',
  needs('chromium'),
  async (t) => {
    const server = await startServer(t, ['serve', EXAMPLES, `--token-file=${file('tokens', 'secret')}`])
    const browser = await openBrowser(t)
    const passwords = ['wrong', 'secret']
    await browser.answerPrompts(() => passwords.shift())
    await browser.visit(server.urls.metrics, { width: 1280, height: 800 })
    t.strictSame(passwords, [])
    t.match((await browser.textsOf('body'))[0], /spec 2.*worker/s)
  },
)

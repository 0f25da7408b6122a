// What the status page tells an admin of machines that wait, on a phone.
import { once } from 'node:events'
import { join } from 'node:path'
import { openBrowser } from '../helpers/browser.js'
import { certificate } from '../helpers/certificates.js'
import { directory, file, write } from '../helpers/files.js'
import { hostConfig, withHostname } from '../helpers/hosts.js'
import { ignition, machineConfig, pool, textFile, withFiles } from '../helpers/manifests.js'
import { launch } from '../helpers/processes.js'
import { needs, program } from '../helpers/programs.js'
import { accepting, NEW_NODE, OLD_NODE, startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'
import { until } from '../helpers/wait.js'
import { closed, connectTo } from '../server/ports.js'

const POOLS = ['worker', ...Array.from({ length: 8 }, (_, index) => `zone-${index}`)]
const MACS = ['52:54:00:00:00:01', '52:54:00:00:00:02', '52:54:00:00:00:03']
const RETIRED = { retire: [{ serving: '2.x' }] }
const whyIn = ({ json }) => `${json.detail}\n${json.remedy}`
const at = (number) => ({ localAddress: `127.0.1.${number}` })

/** The lowest contrast of any text, as WCAG defines it. It runs in the page. */
function leastContrast() {
  const channelsOf = (color) => color.match(/[\d.]+/g).map(Number)
  function backgroundOf(element) {
    const [red, green, blue, alpha = 1] = channelsOf(getComputedStyle(element).backgroundColor)
    if (alpha === 1) return [red, green, blue]
    const below = backgroundOf(element.parentElement)
    return [red, green, blue].map((channel, index) => channel * alpha + below[index] * (1 - alpha))
  }
  function luminanceOf(channels) {
    const [red, green, blue] = channels
      .map((channel) => channel / 255)
      .map((part) => (part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4))
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05
  }
  const styled = [...document.body.querySelectorAll('*')].flatMap((element) =>
    [undefined, '::before'].map((part) => [element, getComputedStyle(element, part)]),
  )
  const contrasts = styled.map(([element, { color, opacity }]) => {
    const ratio = luminanceOf(channelsOf(color)) / luminanceOf(backgroundOf(element))
    return opacity === '1' ? Math.max(ratio, 1 / ratio) : 0
  })
  return Math.min(...contrasts)
}

t.test('in a browser', needs('chromium', 'curl'), async (t) => {
  const browser = await openBrowser(t)
  const { textsOf } = browser

  async function serve(t, files = {}, policy = { retire: [] }, ...flags) {
    const pools = POOLS.flatMap((name) => [pool(name), machineConfig(`50-${name}`, name, withFiles())])
    const from = directory({ 'pools.json': pools, ...files })
    const policyFile = file('policy.yaml', policy)
    const args = ['--state-dir', directory(), '--policy', policyFile, '--payload-version=4.21.0', ...flags]
    const server = await startServer(t, ['serve', from, ...args])
    async function look(accepts = () => true) {
      await until(async () => accepts(await server.status()), accepts.toString())
      await browser.visit(server.urls.metrics, { width: 390, height: 844 })
      t.ok(await browser.evaluate(() => document.documentElement.scrollWidth <= innerWidth), 'it fits the screen')
    }
    return { server, from, policyFile, look }
  }

  await t.test('a host config that the spec of its machine cannot express', async (t) => {
    const config = ignition('3.3.0', { kernelArguments: { shouldExist: ['quiet'] } })
    const { server, look } = await serve(t, { 'a.yaml': hostConfig('a', config) })
    const answer = await server.get('/config/worker?host=a', { ...NEW_NODE, ...accepting('3.2.0') })
    await look()
    t.strictSame(await textsOf('#waiting td[data-head=Why]'), [whyIn(answer)])
    t.match(answer.json.detail, /a\.yaml:\d+: .*kernelArguments/)
  })

  await t.test('each row has the cause that the answer gave, and goes with its fix', async (t) => {
    const { server, from, look } = await serve(t, {
      'a.yaml': hostConfig('a', undefined, MACS[0]),
      'b.yaml': hostConfig('b', undefined, MACS[1]),
      'broken.yaml': hostConfig('broken', withFiles(textFile('relative', 'a'))),
    })
    const queries = ['host=broken', `mac=${MACS[0]},${MACS[1]}`, `mac=${MACS[2]}`]
    const ask = (index) => server.get(`/config/worker?${queries[index]}`, NEW_NODE, at(index + 1))
    const causes = []
    for (const index of queries.keys()) causes.push(whyIn(await ask(index)))
    await look()
    t.strictSame(new Set(await textsOf('#waiting td[data-head=Why]')), new Set(causes))
    t.match(
      causes.join('\n'),
      /broken\.yaml:\d+: .*\nthe request matches several hosts: a, b\n.*\nno host config lists/s,
    )

    write(join(from, 'broken.yaml'), hostConfig('broken', withHostname('broken')))
    write(join(from, 'c.yaml'), hostConfig('c', undefined, MACS[2]))
    for (const index of [0, 2]) await until(async () => (await ask(index)).status === 200)
    await look()
    t.strictSame(await textsOf('#trouble li'), ['1 machine waiting for a config'])
    t.strictSame(await textsOf('#machines td[data-head=Outcome] .word'), ['told to wait', 'sent', 'sent'])
    t.strictSame(await textsOf('#machines .good'), [], 'a server cannot know that a config arrived')
  })

  await t.test('a boot that failed is no trouble once the machine has its config', async (t) => {
    const { server, look } = await serve(t)
    await server.get('/config/worker?spec=1.0', NEW_NODE)
    await look()
    t.strictSame(await textsOf('#trouble li'), ['1 boot failed in the last hour'])
    await server.get('/config/worker', NEW_NODE)
    await look()
    t.strictSame(await textsOf('#trouble li'), [])
  })

  await t.test('three that wait stay in view while 58 boot', async (t) => {
    const { server, look } = await serve(t)
    for (let number = 1; number <= 61; number++)
      await server.get(number > 3 ? '/config/worker' : '/config/gpu', NEW_NODE, at(number))
    await look()
    t.strictSame((await textsOf('#machines td:first-child')).slice(0, 3), ['127.0.1.3', '127.0.1.2', '127.0.1.1'])
    t.strictSame(await textsOf('#waiting td[data-head=Why]'), Array(3).fill(whyIn(await server.get('/config/gpu'))))
  })

  await t.test('a machine is found with the box, and a long list is paged by its links', async (t) => {
    const { server, look } = await serve(t)
    for (let number = 1; number <= 120; number++) await server.get('/config/worker', NEW_NODE, at(number))
    await look()
    const follow = async (label) => {
      const find = (text) => [...document.links].find(({ innerText }) => innerText === text).href
      await browser.visit(await browser.evaluate(find, label), { width: 390, height: 844 })
    }
    t.notOk((await textsOf('#machines th')).includes('Node'), 'a column that is empty is left out')
    await follow('Last')
    t.equal((await textsOf('#machines td:first-child')).length, 20)

    await browser.evaluate(() => {
      document.querySelector('#q').value = '127.0.1.7'
      document.querySelector('button').click()
    })
    await until(async () => (await textsOf('h2')).includes('1 machine found'))
    t.strictSame(await textsOf('#machines td:first-child'), ['127.0.1.7'])
    await follow('This page as JSON')
    t.equal(JSON.parse((await textsOf('pre'))[0]).machines.length, 1)
  })

  await t.test('long names stay on the screen, and all text has contrast', async (t) => {
    const [address, name] = ['2001:1db8:85a3:1234:5678:8a2e:1370:7334', `long-${'pool-'.repeat(11)}end`]
    const common = { time: Date.now(), firstTime: Date.now(), attempts: 2, agent: NEW_NODE['user-agent'], pool: name }
    const fetches = [
      { ...common, address, outcome: 'waiting', cause: `there is no pool ${name}`, remedy: 'Correct it.' },
      { ...common, address: `${address.slice(0, -1)}5`, outcome: 'served', config: `rendered-${name}`, node: name },
    ]
    const stateDir = directory({ 'machines.json': JSON.stringify({ version: 1, dropped: 3, fetches }) })
    const server = await startServer(t, ['serve', directory({ 'long.json': [pool(name)] }), '--state-dir', stateDir])
    for (const [width, scheme] of [
      [320, 'light'],
      [850, 'dark'],
      [1030, 'light'],
    ]) {
      await browser.visit(server.urls.metrics, { width, height: 800, scheme })
      const { overflow, why } = await browser.evaluate(() => ({
        overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
        why: document.querySelector('#waiting td[data-head=Why]').clientWidth,
      }))
      t.strictSame([overflow, why >= 220], [0, true], `at ${width} px`)
      t.ok((await browser.evaluate(leastContrast)) >= 4.5, `in the ${scheme} scheme`)
    }
    t.match((await textsOf('#machines p'))[0], /^3 older machines had to be dropped/)
  })

  await t.test('old nodes in nine pools, until spec 2 is off and one is reimaged', async (t) => {
    const { server, policyFile, look } = await serve(t, {}, { retire: [{ serving: '2.x', in: '4.22' }] })
    for (const [index, name] of POOLS.entries()) await server.get(`/config/${name}`, OLD_NODE, at(index + 1))
    await look()
    const [count, nextStep] = await textsOf('#spec2 > p')
    t.equal(count, 'Machines of 9 pools asked for spec 2 in the last 30d.')
    t.match(nextStep, /^For these clients, update the boot image/)
    t.ok(await browser.evaluate(() => document.querySelector('#spec2').getBoundingClientRect().bottom < innerHeight))
    t.match((await textsOf('#blockers small'))[0], /this blocker ends on \d{4}-\d\d-\d\d \d\d:\d\d UTC\.$/)

    write(policyFile, RETIRED)
    await until(async () => (await server.status()).spec2.answer === 'off')
    await server.get('/config/worker', OLD_NODE, at(1))
    await look()
    t.match((await textsOf('#pools tbody tr:first-child td'))[1], /^last fetched on \d{4}-\d\d-\d\d$/)
    t.strictSame(await textsOf('#waiting td:first-child'), ['127.0.1.1'])
    await server.get('/config/worker', NEW_NODE, at(1))
    await look()
    t.strictSame(await textsOf('#waiting td, #trouble li'), [])
  })

  await t.test('a client that refuses the certificate waits until it fetches, and a health check never', async (t) => {
    const [tls, other] = await Promise.all([certificate(), certificate('other')])
    const { server, look } = await serve(t, {}, undefined, ...tls.flags)
    const check = connectTo(server.urls.secure, at(1))
    await once(check, 'connect')
    await closed(check.end())
    const flags = ['--noproxy', '*', '--interface', '127.0.1.2', '--cacert', other.certFile]
    await launch(program('curl'), [...flags, server.urls.secure]).ended
    await look(({ waiting }) => waiting.length > 0)
    t.strictSame(await textsOf('#waiting td:first-child'), ['127.0.1.2'])
    t.match((await textsOf('#waiting td[data-head=Why]'))[0], /^it does not accept the serving certificate/)
    await server.get('/config/worker', NEW_NODE, at(2))
    t.strictSame((await server.status()).waiting, [])
  })
})

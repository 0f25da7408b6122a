import { directory, EXAMPLES, file, write } from '../helpers/files.js'
import { launch } from '../helpers/processes.js'
import { needs, program } from '../helpers/programs.js'
import { OLD_NODE, request, startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'
import { until } from '../helpers/wait.js'

const HOSTILE = '"></td><script>document.title="taken"</script><img src=/x onerror=\'document.title="taken"\'>&amp;'
const FLAGS = [
  '--headless',
  '--disable-gpu',
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
]

/** The page as the browser understood it. There, a < is always a tag, since text has it as &lt;. */
async function browse({ urls }) {
  const flags = [...FLAGS, `--user-data-dir=${directory()}`, ...(process.getuid() === 0 ? ['--no-sandbox'] : [])]
  return (await launch(program('chromium'), [...flags, '--dump-dom', `${urls.metrics}/status`]).ended).stdout
}

const textOf = (markup) =>
  markup
    .replace(/<[^>]*>/g, ' ')
    .replaceAll('&lt;', '<')
    .replaceAll('&gt;', '>')
    .replaceAll('&amp;', '&')
    .replace(/\s+/g, ' ')
    .trim()

t.test('in a browser', needs('chromium'), async (t) => {
  const server = await startServer(t, [
    'serve',
    EXAMPLES,
    '--payload-version=4.21.0',
    '--policy',
    file('policy.yaml', { retire: [{ serving: '2.x', in: '4.22' }] }),
  ])
  await server.get('/config/worker', { ...OLD_NODE, 'user-agent': HOSTILE })
  const page = await browse(server)
  const text = textOf(page.slice(page.indexOf('<body>')))
  t.match(
    text,
    /^Can I turn spec 2 off\? Not yet\. Pool worker .* upgrade is blocked.* Pools by specs .* Recent clients .* Findings .* Conditions /,
  )
  t.match(text, `worker 2.2.0 yes 127.0.0.1 ${HOSTILE}`, 'what a client sent stays text')
  t.match(page, '<title>Machine Config Server</title>')
  t.notMatch(
    page,
    /<(script|img|link|iframe|object)|<[^>]*\b(src|href)=|url\(|@import/,
    'nothing runs, and nothing else is loaded',
  )
})

t.test('the page gives each answer', async (t) => {
  const policy = file('policy.yaml', '')
  const server = await startServer(t, ['serve', EXAMPLES, '--state-dir', directory(), '--policy', policy])
  for (const [contents, answer] of [
    ['', 'It is not known.'],
    ['quietFor: 1s', 'Yes.'],
    ['retire: [{serving: 2.x}]', 'It is off.'],
  ]) {
    write(policy, contents)
    await t.resolves(
      until(async () =>
        (await request(`${server.urls.metrics}/status`, { accept: 'text/html' })).text.includes(`<strong>${answer}`),
      ),
      answer,
    )
  }
})

t.test('only a browser gets the page', async (t) => {
  const { urls } = await startServer(t, ['serve', EXAMPLES])
  for (const [accept, type] of [
    [undefined, 'application/json'],
    ['*/*', 'application/json'],
    ['application/json, text/plain, */*', 'application/json'],
    ['text/html;q=0.5, application/json', 'application/json'],
    ['text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8', 'text/html'],
  ])
    t.match(
      (await request(`${urls.metrics}/status`, accept && { accept })).headers,
      { 'content-type': type, 'content-security-policy': "default-src 'none'" },
      accept,
    )
})

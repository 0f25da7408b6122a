import { once } from 'node:events'
import { createServer } from 'node:http'
import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { certificate } from '../helpers/certificates.js'
import { directory, write } from '../helpers/files.js'
import {
  base64,
  controllerConfig,
  ignition,
  machineConfig,
  pool,
  renderedPool,
  textFile,
  withFiles,
  withFiles2,
} from '../helpers/manifests.js'
import { cli } from '../helpers/processes.js'
import { accepting, OLD_NODE, request, startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'
import { until } from '../helpers/wait.js'

// Six characters a repeat, so that base64 of it looks the same at any offset that is a multiple of three.
const SECRET = 'hushed'.repeat(3)
const LEAK = new RegExp(['hushed', base64('hushed'), base64('ushedh'), base64('shedhu')].join('|'), 'i')
const source = (url, more) => withFiles({ path: '/a', contents: { source: url, ...more } })

const SOUND = ignition('3.4.0', {
  passwd: { users: [{ name: 'core', passwordHash: SECRET, sshAuthorizedKeys: [SECRET] }] },
  storage: {
    files: [
      textFile('/pull-secret', SECRET, { mode: 644 }),
      {
        path: '/b',
        contents: {
          source: `https://me:${SECRET}@files.example.test/?${SECRET}`,
          httpHeaders: [{ name: 'A', value: SECRET }],
        },
      },
    ],
    luks: [{ name: 'data', device: '/dev/vdb', keyFile: { source: `data:,${SECRET}` }, options: [SECRET] }],
  },
  systemd: { units: [{ name: 'a.service', enabled: true, contents: `[Service]\nEnvironment=${SECRET}` }] },
  kernelArguments: { shouldExist: [SECRET], shouldNotExist: [`no${SECRET}`] },
})

const BROKEN_CONFIGS = [
  source(`data:,${SECRET} %zz`),
  source(`data:;base64,${SECRET}!`),
  source(`data:${SECRET}`),
  source(`${SECRET}://a`),
  source(`data:,${SECRET}`, { compression: 'gzip', verification: { hash: SECRET } }),
  source(`data:,${SECRET}`, { compression: SECRET }),
  source([SECRET]),
  withFiles({ path: '/a', mode: SECRET, contents: SECRET }),
  withFiles({ path: '/a', contents: { inline: SECRET, [`key: ${SECRET}=`]: 1 } }),
  withFiles2(textFile('/a', SECRET, { append: true })),
  ignition(SECRET),
  ignition('3.2.0', { passwd: { users: [{ name: 'core', sshAuthorizedKeys: [SECRET, SECRET] }] } }),
  ignition('3.2.0', { systemd: { units: [{ name: 'a.service', contents: `[Service] ${SECRET}\n${SECRET}` }] } }),
  {
    ignition: {
      version: '3.2.0',
      proxy: { httpProxy: `ftp://me:${SECRET}@proxy` },
      config: { merge: [{ source: `data:,%7B${SECRET}` }] },
    },
  },
  { ignition: { version: '3.2.0', config: { merge: [{ source: `data:,%7B${SECRET}` }] } } },
  SECRET,
]

const BROKEN_FILES = [
  `a: "${SECRET}`,
  `a: ${SECRET}: b`,
  `a: *${SECRET}`,
  `a: !${SECRET} b`,
  `a: "\\q${SECRET}"`,
  `{"a": ${SECRET} "b"]`,
  `${SECRET}: 1\n${SECRET}: 2`,
  `%${SECRET}\n@${SECRET}`,
  JSON.stringify(controllerConfig({ cloudProviderCAData: `${SECRET}!` })),
  JSON.stringify(machineConfig('a', 'a', undefined, { kernelArguments: SECRET })),
]

t.test('a secret in any input reaches no log, error, metric, alert, record or status page', async (t) => {
  const said = []
  const alertmanager = createServer((incoming, response) => {
    text(incoming)
      .then((body) => said.push(body))
      .finally(() => response.end())
  }).listen(0, '127.0.0.1')
  await once(alertmanager, 'listening')
  t.teardown(() => alertmanager.close())

  const configs = [SOUND, SOUND, ...BROKEN_CONFIGS]
  // The first is served as the operator has rendered it. As a MachineConfig, the same config has mistakes.
  const manifests = directory(
    Object.fromEntries(
      configs.map((config, index) => [
        `${index}.json`,
        index === 0
          ? [renderedPool('pool-0', 'rendered-0'), machineConfig('rendered-0', undefined, config)]
          : [pool(`pool-${index}`), machineConfig(`part-${index}`, `pool-${index}`, config)],
      ]),
    ),
  )
  const tls = await certificate()
  const state = directory()
  const own = directory({ kubeconfig: `token: ${SECRET}`, ca: SECRET, tokens: SECRET, policy: 'quietFor: 1d' })
  const server = await startServer(t, [
    'serve',
    manifests,
    ...tls.flags,
    '--log-level=trace',
    '--ignore=operator-rejects,decimal-mode',
    '--state-dir',
    state,
    '--policy',
    join(own, 'policy'),
    '--token-file',
    join(own, 'tokens'),
    '--bootstrap-kubeconfig',
    join(own, 'kubeconfig'),
    `--bootstrap-certs=registry=${join(own, 'ca')}`,
    `--alertmanager-url=http://me:${SECRET}@127.0.0.1:${alertmanager.address().port}`,
  ])
  const authorization = `Bearer ${SECRET}`
  t.match(
    (await server.get('/config/pool-0', { ...accepting('3.4.0'), authorization })).text,
    LEAK,
    'the config itself has it',
  )

  async function lookEverywhere() {
    for (const index of configs.keys()) {
      const { status, text: body } = await server.get(`/config/pool-${index}?token=${SECRET}`, {
        ...OLD_NODE,
        authorization,
      })
      if (status !== 200) said.push(body)
    }
    const basic = `Basic ${base64(`user:${SECRET}x`)}`
    said.push((await server.get('/config/pool-0', { authorization: basic })).text)
    said.push((await server.get('/config/pool-0?file=/none', { authorization })).text)
    said.push((await server.get('/config/pool-0', { authorization: `${authorization}x` })).text, await server.metrics())
    for (const accept of ['text/html', 'application/json'])
      said.push((await request(`${server.urls.metrics}/status`, { accept, authorization })).text)
    const { stdout, stderr } = await cli(['check', '--from', manifests])
    said.push(stdout, stderr)
  }
  await lookEverywhere()
  await until(() => said.some((words) => words.includes('MCSIgnitionSpec2Requested')))

  for (const [index, contents] of BROKEN_FILES.entries()) write(join(manifests, `broken-${index}.yaml`), contents)
  for (const path of [tls.keyFile, join(own, 'policy')]) write(path, `quietFor: "${SECRET}`)
  await until(() =>
    [`broken-${BROKEN_FILES.length - 2}.yaml`, 'keeping the old one', 'policy:1'].every((words) =>
      server.stderr.includes(words),
    ),
  )
  await lookEverywhere()
  write(join(own, 'tokens'), `${SECRET} ${SECRET}`)
  await until(() => server.stderr.includes('nobody is let in'))

  for (const args of [
    ['translate', '--to', '2.2', join(manifests, '0.json')],
    ['check', '--kubeconfig', join(manifests, 'broken-0.yaml')],
    ['render', 'pool-1', '--from', manifests],
  ]) {
    const { code, stdout, stderr } = await cli(args)
    t.equal(code, 1)
    said.push(stdout, stderr)
  }
  await server.stop()
  said.push(server.stdout, server.stderr, ...readdirSync(state).map((name) => readFileSync(join(state, name), 'utf8')))
  t.strictSame(
    said
      .join('\n')
      .split('\n')
      .filter((line) => LEAK.test(line)),
    [],
  )
})

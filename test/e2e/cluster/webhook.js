import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { file, write } from '../../helpers/files.js'
import { documentsOf, testWithCluster } from '../../helpers/kubernetes.js'
import { NAMESPACE, pathOf } from '../../helpers/kubernetes-objects.js'
import {
  base64,
  controllerConfig,
  LUKS,
  machineConfig,
  renderedPool,
  textFile,
  withFiles,
  withFiles2,
} from '../../helpers/manifests.js'
import { ROOT } from '../../helpers/programs.js'
import { NEW_NODE, OLD_NODE } from '../../helpers/server.js'
import t from '../../helpers/tap.js'
import { until } from '../../helpers/wait.js'

testWithCluster(t, 'the webhook, called by a real API server', async (t, cluster) => {
  await cluster.create(
    controllerConfig(),
    machineConfig('rendered-1', undefined, withFiles()),
    renderedPool('worker', 'rendered-1'),
  )
  const INVALID = withFiles(textFile('etc/key', 's3cret'))
  await cluster.create(machineConfig('50-invalid', 'worker', INVALID))
  const policy = file('policy.yaml', {})
  const server = await cluster.serve(
    t,
    'ours',
    `--policy=${policy}`,
    '--payload-version=4.21.0',
    '--admission-port=0',
    `--admission-cert=${cluster.tls.certFile}`,
    `--admission-key=${cluster.tls.keyFile}`,
  )
  for (const headers of [OLD_NODE, NEW_NODE]) await server.get('/config/worker', headers)
  // The manifest as it ships, but for the address: no Service routes here.
  const [, configuration] = documentsOf(readFileSync(join(ROOT, 'deploy/webhook/webhook.yaml'), 'utf8'))
  const [webhook] = configuration.webhooks
  webhook.clientConfig = {
    url: `${server.urls.admission}${webhook.clientConfig.service.path}`,
    caBundle: base64(cluster.tls.cert),
  }
  await cluster.create(configuration)
  await until(() =>
    cluster.call('POST', `${pathOf('MachineConfig')}?dryRun=All`, machineConfig('probe', 'worker', INVALID)).then(
      () => false,
      () => true,
    ),
  )

  const apply = (name, config, ...args) =>
    cluster.kubectl(['apply', '--validate=false', '-f', '-', ...args], {
      input: JSON.stringify(machineConfig(name, 'worker', config)),
    })
  for (const [name, config, code, stderr] of [
    ['50-sound', withFiles(textFile('/etc/a', 'a')), 0, /^$/],
    ['50-only-arguments', undefined, 0, /^$/],
    ['50-relative', INVALID, 1, /denied the request.*storage\.files/],
    ['50-decimal', withFiles(textFile('/etc/a', 'a', { mode: 644 })), 1, /denied the request.*mode/],
    ['50-old', withFiles2(textFile('/etc/a', 'a')), 0, /Warning: Ignition spec 2.*translate --to/],
    ['50-luks', LUKS, 0, /Warning: nodes of pool worker boot with spec 2.2.0.*luks/],
  ])
    t.match(await apply(name, config), { code, stderr }, name)
  t.notMatch((await apply('50-relative', INVALID)).stderr + server.stderr, 's3cret')

  write(policy, { retire: [{ machineConfigs: '2.x', in: '4.21' }] })
  await until(async () => (await server.status()).retiredMachineConfigSpecs.length > 0)
  t.match(
    await apply('50-old', withFiles2(textFile('/etc/a', 'b'))),
    { code: 1, stderr: /is retired/ },
    'denies spec 2 once it is retired',
  )
  t.match(
    await apply(
      '50-generated',
      withFiles2(),
      `--as=system:serviceaccount:${NAMESPACE}:machine-config-controller`,
      '--as-group=system:masters',
    ),
    { code: 0 },
    'leaves the operator alone',
  )
  for (const name of ['50-old', '50-invalid']) {
    await t.resolves(
      cluster.patch('MachineConfig', name, { metadata: { labels: { team: 'a' } } }),
      `${name} can be labelled`,
    )
    await t.resolves(cluster.remove('MachineConfig', name), 'and deleted')
  }
  await server.stop()
  t.match(await apply('50-relative', INVALID), { code: 0 }, 'fails open')
})

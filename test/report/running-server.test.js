import { rmSync } from 'node:fs'
import { join } from 'node:path'
import { directory, EXAMPLES, file, write } from '../helpers/files.js'
import { LUKS, machineConfig, textFile, withFiles2 } from '../helpers/manifests.js'
import { OLD_NODE, startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'
import { until } from '../helpers/wait.js'
import { findingsOf, messagesOf } from './server-findings.js'

const WORKER = '/config/worker'
const serve = (t, flags, from) => startServer(t, ['serve', from, ...flags])

t.test('a change that strands nodes or cannot be migrated shows in the metrics that alerts read', async (t) => {
  const from = directory({}, EXAMPLES)
  const policy = file('policy.yaml', {
    retire: [{ machineConfigs: '2.x' }],
    requires: [{ name: 'scaleup', pool: 'worker', specs: '~3.1' }],
  })
  const server = await serve(t, ['--policy', policy], from)
  t.equal((await server.get(WORKER, OLD_NODE)).status, 200, 'a retired MachineConfig is still served')
  write(join(from, 'luks.yaml'), machineConfig('70-luks', 'worker', LUKS))
  write(
    join(from, 'append.yaml'),
    machineConfig('70-append', 'master', withFiles2(textFile('/a', 'a', { append: true }))),
  )
  await until(() => server.metric('mcs_spec2_machineconfigs', { translatable: 'false' }))
  await until(() => server.metric('mcs_findings', { code: 'unservable-in-use', pool: 'worker' }))
  t.equal(await server.metric('mcs_findings', { code: 'requirement-unmet', level: 'error', pool: 'worker' }), 1)
  t.equal(await server.metric('mcs_findings', { code: 'retired-machineconfig' }), 2)
  t.equal(await server.metric('mcs_pool_spec_servable', { pool: 'worker', spec: '2.2.0' }), 0)
})

t.test('a node that was never served prevents a yes, and waits until its pool can be served', async (t) => {
  const from = directory({ 'luks.yaml': machineConfig('70-luks', 'worker', LUKS) }, EXAMPLES)
  const server = await serve(t, ['--state-dir', directory()], from)
  for (const path of [`${WORKER}?spec=3.0`, WORKER]) await server.get(path, OLD_NODE)
  const { spec2, usage } = await server.status()
  const refused = 'pool worker was refused in spec 2.2.0 to 127.0.0.1 (Ignition/0.33.0)'
  t.strictSame([spec2.answer, spec2.message, usage.entries], ['no', refused, []])
  t.match(await messagesOf(server, 'client-refused'), { length: 1, 0: /: spec\.config\.storage\.luks: / })

  rmSync(join(from, 'luks.yaml'))
  await server.until(WORKER, OLD_NODE, ({ status }) => status === 200)
  t.strictSame(await messagesOf(server, 'client-refused'), [])
})

t.test('a server reports and logs a MachineConfig that no pool selects', async (t) => {
  const server = await serve(t, [], directory({ 'ssh.yaml': machineConfig('99-ssh', 'wroker') }, EXAMPLES))
  t.strictSame(
    (await findingsOf(server, 'ignored-object')).map(({ severity, object, message }) => [severity, object, message]),
    [['warning', 'MachineConfig 99-ssh', 'no pool selects its role, wroker']],
  )
  const line = await until(() => server.log().find(({ code }) => code === 'ignored-object'))
  t.match(line.msg, /^\S+ssh\.yaml:1: MachineConfig 99-ssh: no pool selects its role, wroker$/)
})

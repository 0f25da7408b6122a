import { join } from 'node:path'
import { directory, file } from '../helpers/files.js'
import { GATHER, mustGather, yamlOf } from '../helpers/inputs.js'
import { GROUP, machineConfig, renderedPool, textFile, withFiles } from '../helpers/manifests.js'
import { cli } from '../helpers/processes.js'
import t from '../helpers/tap.js'
import { answerOf, CHRONY, CONFIGS, dumpOf, NEW, OLD, rendered, updatingPool, workerOn } from './clusters.js'

const history = (objects, ...flags) => answerOf(['history', 'worker', ...flags], dumpOf([...CONFIGS, ...objects]))

t.test('each config has what changed, by what, whether it rebooted, and its nodes', async (t) => {
  const upgraded = { kernelArguments: ['nosmt'], osImageURL: 'quay.io/a@sha256:00' }
  const passwd = { users: [{ name: 'core', sshAuthorizedKeys: ['ssh-ed25519 s3cret'] }] }
  const answer = await history([
    rendered('rendered-worker-4', 4, { ...CHRONY, passwd }, upgraded, '4.22.1'),
    rendered('rendered-worker-3', 3, CHRONY, upgraded, '4.22.1'),
    rendered('rendered-worker-gpu-5', 5),
    machineConfig('70-ssh', 'worker', { ignition: CHRONY.ignition, passwd }),
    renderedPool('worker', 'rendered-worker-4'),
    workerOn('w0', NEW),
    workerOn('w1', NEW),
  ])
  t.equal(answer.configs.length, 4)
  t.match(answer.configs, [
    {
      name: 'rendered-worker-4',
      isTarget: true,
      nodes: 0,
      changes: [{ by: 'MachineConfig 70-ssh' }],
      update: { action: 'none' },
    },
    { changes: [{ by: 'the upgrade from 4.21.5 to 4.22.1' }], update: { action: 'reboot' } },
    { nodes: 2, changes: [{ what: 'kernel argument nosmt added', by: 'MachineConfig 60-smt' }] },
    { name: OLD, changes: undefined },
  ])
  t.notMatch(JSON.stringify(answer), 's3cret')
})

t.test('it says that a pool has returned to an earlier config', async (t) => {
  t.match((await history([renderedPool('worker', OLD)])).caveats[0], `has returned to ${OLD}`)
  t.notMatch((await history([updatingPool(0)])).caveats.join(), 'has returned')
  t.match(await cli(['history', 'gpu', '--from', dumpOf(CONFIGS)]), { code: 1, stderr: 'the pools are: worker' })
})

t.test('of 500 configs, only the newest are read in full', async (t) => {
  const many = Array.from({ length: 500 }, (_, day) =>
    rendered(`rendered-worker-x${day}`, day + 3, withFiles(textFile('/etc/a', `${day}`))),
  )
  const files = mustGather([...CONFIGS, ...many, renderedPool('worker', 'rendered-worker-x499')])
  files[join(GATHER, `cluster-scoped-resources/${GROUP}/machineconfigs/rendered-worker-x7.yaml`)] += '  broken: [\n'
  const { configs, older, caveats, stderr } = await answerOf(['history', 'worker', '--limit=2'], directory(files))
  t.strictSame(
    [configs.map(({ name }) => name), older, stderr],
    [['rendered-worker-x499', 'rendered-worker-x498'], 500, ''],
  )
  t.notMatch(caveats.join(), 'There may be more')
})

t.test('diff takes two rendered configs, by name or as files, and shows a kernel argument alone', async (t) => {
  const configs = [
    rendered(OLD, 1, CHRONY, { kernelArguments: ['quiet', 'nosmt'] }),
    rendered(NEW, 2, CHRONY, { kernelArguments: ['quiet', 'nosmt', 'audit=1'] }),
  ]
  const from = dumpOf([...CONFIGS.slice(0, -2), ...configs, updatingPool(0)])
  for (const args of [[OLD, NEW, '--from', from], configs.map((config) => file('config.yaml', yamlOf(config)))]) {
    const { code, stdout } = await cli(['diff', ...args])
    t.match([code, stdout], [1, /audit=1/])
    t.match(stdout, 'reboot')
    t.notMatch(stdout, 'nosmt')
  }
  t.match(await cli(['diff', OLD, 'rendered-worker-9', '--from', from]), { code: 2, stderr: 'no MachineConfig named' })
})

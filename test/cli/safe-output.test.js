import { pluralOf } from '../../dist/src/kubernetes/objects.js'
import { directory } from '../helpers/files.js'
import { stored } from '../helpers/inputs.js'
import { ignition, machineConfig, textFile, withFiles, withFiles2 } from '../helpers/manifests.js'
import { cli } from '../helpers/processes.js'
import t from '../helpers/tap.js'

const OLD = machineConfig('50-a', 'worker', withFiles2(textFile('/etc/a', 'a')))
const findingsOf = async (objects) =>
  JSON.parse((await cli(['check', '--json', '--specs=*', '--from', directory({ 'a.json': objects })])).stdout).findings

t.test("no file's name or contents start a command for a CI runner", async (t) => {
  const cwd = directory({ 'a\n::error::x.json': OLD, '::error::y.json': OLD, 'b\n::error::z.yaml': 'a: [' })
  for (const args of [
    ['check', '--from=.'],
    ['translate', '--to=3.2', '--dry-run', '.'],
    ['check', '--from=\n::error::'],
  ]) {
    const { stdout, stderr } = await cli(args, { cwd })
    t.match(stdout + stderr, /error::/)
    t.notMatch(stdout + stderr, /^\s*::error::/m)
  }
  const motd = (last) =>
    directory({ 'a.json': machineConfig('a', 'worker', withFiles(textFile('/etc/motd', `::error::a\n${last}`))) })
  t.match((await cli(['diff', motd('1'), motd('2')])).stdout, /^ \\x3a:error::a$/m)
})

t.test('the command for a file that starts with a dash runs', async (t) => {
  const cwd = directory({ '-dash.json': OLD })
  const { command } = JSON.parse((await cli(['check', '--from=.', '--json'], { cwd })).stdout).spec2MachineConfigs[0]
  t.match(await cli(command.split(' ').slice(1), { cwd }), { code: 0, stdout: /migrated 1 MachineConfig/ })
})

t.test('GitHub gets ten annotations of a level, and the last counts the rest', async (t) => {
  const files = Array.from({ length: 12 }, (_, index) => textFile(`/usr/bin/${index}`, 'a'))
  const from = directory({ 'a.json': machineConfig('a', 'worker', withFiles(...files)) })
  const errors = (await cli(['check', '--from', from, '--format=github'])).stdout.match(/^::error.*/gm)
  t.strictSame([errors.length, errors.at(-1)], [10, '::error::And 3 more, which the summary lists.'])
})

t.test('no remedy for a correct /var partition changes it', async (t) => {
  const storage = {
    disks: [{ device: '/dev/disk/by-id/coreos-boot-disk', partitions: [{ label: 'var', number: 5, startMiB: 30000 }] }],
    filesystems: [{ device: '/dev/disk/by-partlabel/var', format: 'xfs', wipeFilesystem: true }],
  }
  const remedies = (await findingsOf(machineConfig('98-var', 'worker', ignition('3.4.0', { storage })))).map(
    ({ remedy }) => remedy,
  )
  t.match(remedies, [/^Leave the pool as it is/])
  t.notMatch(remedies.join(), /wipeTable|spec 2\.3/)
})

t.test('a remedy for a MachineConfig of a cluster says that it can reboot', async (t) => {
  const mistaken = machineConfig('a', 'worker', withFiles(textFile('/etc/hosts', 'a')))
  t.match(await findingsOf(stored(mistaken)), [{ remedy: /can reboot/ }])
  t.notMatch((await findingsOf(mistaken))[0].remedy, /reboot/)
})

t.test('a pipe gets no credentials from files that are otherwise harmless', async (t) => {
  const side = (path, text) => directory({ 'a.json': machineConfig('a', 'worker', withFiles(textFile(path, text))) })
  for (const [path, text] of [
    ['/etc/containers/registries.conf.d/a.conf', '[[registry]]\nlocation = "user:hunter2@registry.example.test"\n'],
    ['/etc/containers/registries.d/a.yaml', 'default-docker:\n  lookaside: https://example.test/hunter2\n'],
    ['/etc/modprobe.d/a.conf', 'options cifs pass=hunter2\n'],
    ['/etc/modprobe.d/a.conf', 'options a word=hunter2\n'],
  ]) {
    const { code, stdout } = await cli(['diff', side(path, ''), side(path, text)])
    t.strictSame([code, stdout.includes('hunter2')], [1, false], text)
  }
  const harmless = ['', 'options kvm_intel nested=1\n'].map((text) => side('/etc/modprobe.d/a.conf', text))
  t.match((await cli(['diff', ...harmless])).stdout, /^\+options kvm_intel nested=1$/m)
})

t.test('plurals', async (t) => {
  t.strictSame(
    ['DNS', 'Proxy', 'Node'].map((kind) => pluralOf({ kind })),
    ['dnses', 'proxies', 'nodes'],
  )
})

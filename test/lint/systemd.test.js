// The rules on units, each case confirmed with the real systemd-analyze.
import { spawnSync } from 'node:child_process'
import { mkdirSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { checked } from '../helpers/check.js'
import { directory } from '../helpers/files.js'
import { ignition, machineConfig } from '../helpers/manifests.js'
import { needs, program } from '../helpers/programs.js'
import t from '../helpers/tap.js'

const RUN = '[Service]\nExecStart=/bin/true\n'
const BODIES = {
  service: RUN,
  path: '[Path]\nPathChanged=/run/a\n',
  timer: '[Timer]\nOnBootSec=1\n',
  socket: '[Socket]\nListenStream=/run/a\n',
  mount: '[Mount]\nWhat=/dev/a\nWhere=/var/a\n',
}
const unit = (name, order, wantedBy = 'multi-user.target', more = '') => ({
  name,
  enabled: Boolean(wantedBy),
  contents: `[Unit]\n${order}\n${BODIES[name.split('.')[1]]}${more}\n[Install]\nWantedBy=${wantedBy}\n`,
})
const dropIn = (name, contents) => ({ name, dropins: [{ name: '50-a.conf', contents }] })
const TRIGGERED = unit('a.service', '', '')
const ONLINE = 'Wants=network-online.target\nAfter=network-online.target'

/** They stand in for the units of RHCOS that Debian lacks. */
const OF_THE_IMAGE = [
  unit('NetworkManager.service', 'Wants=network.target\nBefore=network.target'),
  unit('crio.service', ONLINE),
  unit('kubelet.service', 'After=crio.service'),
]

const CYCLE = 'ordering-cycle'
const SECOND = 'second-exec-start'
const CASES = [
  [CYCLE, unit('a.path', ONLINE), TRIGGERED],
  [CYCLE, unit('a.socket', 'After=crio.service'), TRIGGERED],
  [CYCLE, unit('a.service', 'Before=local-fs.target')],
  [CYCLE, unit('a.service', 'Before=systemd-sysctl.service')],
  [CYCLE, unit('a.service', 'After=kubelet.service\nBefore=crio.service')],
  [CYCLE, unit('a.service', 'After=kubelet.service', 'network-online.target')],
  [CYCLE, unit('a.service', 'After=b.service'), unit('b.service', 'After=multi-user.target')],
  [CYCLE, unit('var-a.mount', 'Requires=a.service\nAfter=a.service', 'local-fs.target'), TRIGGERED],
  [CYCLE, unit('a.service', 'After=kubelet.service'), dropIn('crio.service', '[Unit]\nAfter=a.service\n')],
  ['', unit('a.timer', ONLINE, 'timers.target'), TRIGGERED],
  ['', unit('a.path', `DefaultDependencies=no\n${ONLINE}`), TRIGGERED],
  ['', unit('a.service', 'DefaultDependencies=no\nBefore=local-fs.target', 'local-fs.target')],
  ['', unit('a.service', 'Before=local-fs.target', '')],
  ['', unit('a.service', 'After=multi-user.target')],
  ['', unit('a.service', '', 'sysinit.target')],
  ['', unit('a.service', `${ONLINE}\nBefore=crio.service kubelet.service`)],
  ['', unit('a.service', '# Before=local-fs.target')],
  ['', unit('var-a.mount', ONLINE, 'multi-user.target', 'Options=_netdev')],
  ['', unit('var-a.mount', ONLINE, 'multi-user.target', 'Options=nofail')],
  [SECOND, unit('a.service', '', undefined, 'ExecStart=/bin/true')],
  [SECOND, dropIn('kubelet.service', RUN)],
  ['', unit('a.service', '', undefined, 'Type=oneshot\nExecStart=/bin/true')],
  ['', unit('a.service', '', undefined, 'ExecStartPre=/bin/true \\\nExecStart=a')],
  ['', dropIn('kubelet.service', '[Service]\nExecStart=\nExecStart=/bin/true\n')],
]

function verified(units) {
  const all = [...OF_THE_IMAGE, ...units]
  const files = all.flatMap(({ name, contents, dropins = [] }) => [
    ...(contents ? [[name, contents]] : []),
    ...dropins.map((dropin) => [`${name}.d/${dropin.name}`, dropin.contents]),
  ])
  const path = directory(Object.fromEntries(files))
  for (const { name, contents } of all.filter(({ enabled }) => enabled)) {
    const wants = join(path, `${/WantedBy=(.*)/.exec(contents)[1]}.wants`)
    mkdirSync(wants, { recursive: true })
    symlinkSync(`../${name}`, join(wants, name))
  }
  const env = { SYSTEMD_UNIT_PATH: `${path}:/lib/systemd/system` }
  const { stderr } = spawnSync(program('systemd-analyze'), ['verify', '--man=no', 'multi-user.target'], { env })
  if (stderr.includes('more than one ExecStart')) return SECOND
  return stderr.includes('ordering cycle') ? CYCLE : ''
}

t.test('we find what systemd finds, and no more', needs('systemd-analyze'), async (t) => {
  for (const [expected, ...units] of CASES) {
    const from = directory({ 'a.json': machineConfig('a', 'worker', ignition('3.4.0', { systemd: { units } })) })
    const { findings } = await checked({ from: [from] })
    const found = findings.flatMap(({ rule, severity }) => (severity === 'note' ? [] : rule)).join()
    t.strictSame([found, verified(units)], [expected, expected], JSON.stringify(units))
  }
})

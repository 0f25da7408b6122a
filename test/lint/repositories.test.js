// The inputs are model-written, and their results model-labelled.
import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { describe } from '../../dist/src/core/finding.js'
import { checked } from '../helpers/check.js'
import { cli } from '../helpers/processes.js'
import { ROOT } from '../helpers/programs.js'
import t from '../helpers/tap.js'

const FIXTURES = join(ROOT, 'test/fixtures/repositories')

/** By its name: the worst severity, what that finding must say, and the release. */
const RESULTS = {
  'readonly-usr-bin': ['error', ['/usr/bin/tidy.sh', '/usr/local/bin']],
  'readonly-root-dir': ['error', ['/scripts/hello.txt', '/var']],
  'file-under-file-one-mc': ['error', ['/etc/agent/agent.conf', 'below /etc/agent,']],
  'syntax-crio-colon': ['error', ['50-pids.conf', 'line 2', '"="']],
  'syntax-registries-quote': ['error', ['50-mirror.conf', 'line 2', 'unquoted']],
  'syntax-registries-v1-dropin': ['error', ['v2', 'unqualified-search-registries']],
  'syntax-kubelet-conf': ['error', ['kubelet.conf', 'YAML', 'KubeletConfig']],
  'unit-mount-name': ['error', ['data.mount', 'Where=', 'var-lib-data.mount']],
  'unit-masked-enabled': ['error', ['tidy.service', 'mask', 'enabled']],
  'overwrite-false': ['error', ['/etc/chrony.conf', 'overwrite: true']],
  'pointer-ca-not-pem': ['error', ['certificateAuthorities.0', 'PEM']],
  'luks-root-no-wipe': ['error', ['wipeVolume: true']],
  'gzip-old-release': ['error', ['gzip'], '4.9.1'],
  'compliance-remediation': ['error', ['01363']],
  'volatile-proc': ['error', ['/proc/sys/vm/swappiness', '/etc/sysctl.d']],
  'owner-unknown-user': ['warning', ['/etc/agent.conf', 'monitoring', 'numeric id']],
  'base64-forgotten-chrony': ['warning', ['/etc/chrony.conf', ';base64']],
  'gzip-forgotten': ['warning', ['/etc/chrony.conf', 'compression: gzip']],
  'wrong-place-registries-d': ['warning', ['50-search.conf', 'registries.conf.d']],
  'mode-nm-keyfile': ['warning', ['eth1.nmconnection', '0600']],
  'mode-script-not-executable': ['warning', ['tidy.sh', 'tidy.service', '0755']],
  'script-crlf': ['warning', ['tidy.sh', 'CRLF']],
  'ssh-key-no-type': ['warning', ['core', 'key type']],
  'ssh-password-plain': ['warning', ['core', 'no hash']],
  'kargs-open-quote': ['warning', ['acpi_osi', 'quote']],
  'unit-template-no-install': ['warning', ['greet@world.service', 'greet@.service', '[Install]']],
  'pool-without-worker': ['warning', ['pool infra', 'Add worker']],
  'cert-anchor-expired': ['warning', ['corp.crt', 'root-ca', '2024-01-01']],
  'pointer-ca-expired': ['warning', ['certificateAuthorities.0', 'root-ca', '2024-01-01']],
  'resolv-no-overwrite': ['warning', ['/etc/resolv.conf', 'overwrite: true']],
  'filesystem-by-own-label': ['warning', ['by-partlabel/']],
  'keys-without-home': ['warning', ['backup', 'noCreateHome']],
  'group-only-in-image': ['warning', ['dialout']],
  'unit-enabled-misspelt': ['warning', ['tiddy.service', 'tidy.service']],
  'runtime-file-hosts': ['warning', ['/etc/hosts', 'Degraded']],

  'unit-cycle': ['warning', ['route-watch.path', 'paths.target', 'DefaultDependencies=no']],
  'kubelet-selector': ['warning', ['machineConfigPoolSelector', 'matches no pool']],
  'kubelet-value': ['warning', ['systemReserved.memory', 'no quantity']],
  'image-registries': ['warning', ['allowedRegistries', 'quay.io']],
  'generated-name': ['warning', ['99-worker-generated-registries', 'overwrites']],
  'no-mount-unit': ['warning', ['/var', 'var.mount']],
  'boot-disk': ['warning', ['wipeTable', 'the OS']],
  'home-parents': ['warning', ['/var/home/core/.config, /var/home/core/.config/systemd,']],
  'selinux-off': ['warning', ['kernelArguments.0', 'SELinux']],
  'unit-crio-masked': [
    ['error', 'error'],
    ['crio.service', 'masked'],
  ],
  'custom-role-alone': ['note', ['role gpu']],
  'shadowed-file': ['note', ['/etc/chrony.conf', 'by 60-team-b-time']],
  'pool-order': ['note', ['/etc/motd', 'by 50-infra-motd']],
}

async function findingsOf(name, payloadVersion) {
  const path = join(FIXTURES, name)
  if (name.endsWith('.ign')) {
    const { stderr } = await cli(['translate', '--to=3.4', path])
    return [...stderr.matchAll(/^(error|warning): .*\n.*/gm)].map(([text, severity]) => ({ severity, text }))
  }
  const { findings } = await checked({ from: [path], specs: ['3.2.0', '3.4.0'], payloadVersion })
  return findings
    .filter(({ code }) => code !== 'depends-on-image')
    .map((found) => ({ severity: found.severity, text: `${describe(found)}. ${found.remedy}` }))
}

// test/e2e/repository.test.js has the two directories, which need Butane.
for (const name of readdirSync(FIXTURES).filter((file) => file.includes('.'))) {
  t.test(name, async (t) => {
    const [severity, words = [], release] = RESULTS[name.replace(/\.\w+$/, '')] ?? []
    const findings = await findingsOf(name, release)
    t.strictSame(
      findings.map((found) => found.severity),
      [severity ?? []].flat(),
      findings.map(({ text }) => text).join('; '),
    )
    for (const word of words) t.ok(findings[0]?.text.includes(word), word)
    for (const { text } of findings) t.match(text, /^(\w+: )?\S+:\d+: /, 'it names the file and the line')
    t.notMatch(JSON.stringify(findings), /changeme|AAAAC3|Example 2020/)
  })
}

t.test('what depends on the release', async (t) => {
  t.strictSame(await findingsOf('gzip-old-release.yaml'), [])
  t.match(await findingsOf('pool-order.yaml', '4.14.9'), [
    { severity: 'warning', text: 'overridden by 99-worker-motd' },
  ])
})

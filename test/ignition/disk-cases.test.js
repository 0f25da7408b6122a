// Holds each disk case to the output that real Ignition booted, so that the VM's proof counts on any machine.
import t from '../helpers/tap.js'
import { CASES, inputDigest, outputToBoot, readRecordings, translateCase, verdictOf } from '../vm/cases.js'

const recordings = readRecordings()
const RECORD_AGAIN = 'if this changed on purpose, run: npm run test:disks -- --record'

function summaryOf(findings) {
  const reported = findings.filter(({ severity }) => severity === 'error' || severity === 'note')
  return reported.map(({ severity, path }) => `${severity} ${path.replace('spec.config.', '')}`)
}

t.test('every case has one recording', async (t) => {
  const names = CASES.map(({ name }) => name)
  t.strictSame(Object.keys(recordings), names)
})

for (const given of CASES) {
  t.test(given.name, async (t) => {
    const recording = recordings[given.name]
    const { config, findings } = translateCase(given)
    t.strictSame(summaryOf(findings), given.findings)
    t.equal(inputDigest(given), recording.inputDigest, `the input is the one that was booted; ${RECORD_AGAIN}`)
    t.strictSame(outputToBoot(given), recording.output, `the output is the one that was booted; ${RECORD_AGAIN}`)
    t.equal(verdictOf(recording), given.machine)

    if (given.machine === 'loses data') t.equal(config, undefined, 'an output that loses data is refused')
    if (given.machine === 'differs') t.not(given.findings.length, 0, 'a difference is reported')
  })
}

t.test('spec 2 Ignition put the keys where sshd finds them, on the filesystem at /var', async (t) => {
  const rows = [
    ['down-ssh-keys-below-var', 'vdb', 'line '],
    ['pool-down-keys-on-reused-var', 'vdb', 'line precious'],
    ['pool-down-keys-on-new-var', 'vda5', 'line '],
  ]
  for (const [name, device, firstLine] of rows) {
    const machine = recordings[name].outputMachines['spec 2']
    const paths = ['/home', '/home/core', '/home/core/.ssh', '/home/core/.ssh/authorized_keys']
    const keys = `-rw------- 1000:1000; ${firstLine}; line ssh-ed25519 AAAA`
    t.strictSame(
      paths.map((path) => machine[`${device}:${path}`]),
      ['drwxr-xr-x 0:0', 'drwx------ 1000:1000', 'drwx------ 1000:1000', keys],
      name,
    )
  }
})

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

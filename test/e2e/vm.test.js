// Boots a few disk cases with Debian's Ignition. `npm run test:disks` boots them all, with Ignition of both majors.
import t from '../helpers/tap.js'
import { bootAll, IGNITIONS, needsVm } from '../helpers/vm.js'
import { CASES, readRecordings, translateCase } from '../vm/cases.js'

const debian = IGNITIONS.find(({ name }) => name === 'Debian')
const recordings = readRecordings()
const caseNamed = (name) => CASES.find((given) => given.name === name)

function outputJob(name) {
  const given = caseNamed(name)
  const expected = recordings[name].inputMachines['spec 2']
  return { name, ignition: debian, setup: given.setup, config: translateCase(given).config, expected }
}

function inputJob(name) {
  const { setup, input } = caseNamed(name)
  return { name, ignition: debian, setup, config: input, expected: recordings[name].outputMachines['spec 2'] }
}

t.test("Debian's Ignition builds the machine that spec 2 Ignition was recorded to build", needsVm(), async (t) => {
  const jobs = [
    outputJob('up-mib-zeros-existing'),
    outputJob('remote-up-files'),
    inputJob('pool-down-files-through-links'),
  ]
  t.plan(jobs.length)
  for await (const { job, machine } of bootAll(jobs)) t.strictSame(machine, job.expected, job.name)
})

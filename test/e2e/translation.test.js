// The translation cases through real Ignition. Debian's reads specs 3.0 to 3.3. For the rest, name a binary:
// IGNITION_SPEC2 (release 0.35) and IGNITION_SPEC3 (a release that reads spec 3.6).
import { spawnSync } from 'node:child_process'
import { translate } from '../../dist/src/ignition/index.js'
import { boot } from '../helpers/ignition.js'
import { needs, program } from '../helpers/programs.js'
import t from '../helpers/tap.js'
import { cases } from '../ignition/cases.js'

const DEBIAN_READS = /^3\.[0-3]\./
const sameMachine = cases.filter(({ expect }) => expect === 'same-machine')
const named = (variable, what) =>
  process.env[variable]
    ? needs('bwrap', 'root')
    : { skip: `set ${variable} to the path of ${what}; see docs/translation.md` }

function bootAll(t, binary, reads) {
  for (const { name, config, to, changes } of sameMachine) {
    if (reads.test(to))
      t.strictSame(boot(binary, JSON.stringify(translate(config, to).config)), { ok: true, changes }, name)
  }
}

t.test("spec 3 results through Debian's Ignition", needs('ignition', 'bwrap', 'root'), async (t) => {
  bootAll(t, program('ignition'), DEBIAN_READS)
})

t.test(
  "spec 2 results, translated up again, through Debian's Ignition",
  needs('ignition', 'bwrap', 'root'),
  async (t) => {
    for (const { name, config, to, changes } of sameMachine.filter((given) => given.to.startsWith('2.'))) {
      const back = translate(translate(config, to).config, '3.2.0')
      t.strictSame(boot(program('ignition'), JSON.stringify(back.config)), { ok: true, changes }, name)
    }
  },
)

t.test('spec 3 results through ignition-validate', needs('ignition-validate'), async (t) => {
  for (const { name, config, to, fsMap } of cases.filter((given) => given.output && DEBIAN_READS.test(given.to))) {
    const run = spawnSync(program('ignition-validate'), ['-'], {
      input: JSON.stringify(translate(config, to, { fsMap }).config),
      encoding: 'utf8',
    })
    t.strictSame([run.status, /unused key/i.test(run.stdout + run.stderr)], [0, false], name)
  }
})

t.test('spec 2 results through a spec 2 Ignition', named('IGNITION_SPEC2', 'Ignition 0.35'), async (t) => {
  bootAll(t, process.env.IGNITION_SPEC2, /^2\./)
})

t.test(
  'spec 3 results through a recent Ignition',
  named('IGNITION_SPEC3', 'an Ignition that reads spec 3.6'),
  async (t) => {
    bootAll(t, process.env.IGNITION_SPEC3, /^3\./)
  },
)

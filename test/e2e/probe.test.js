import { file } from '../helpers/files.js'
import { boot } from '../helpers/ignition.js'
import { cli } from '../helpers/processes.js'
import { needs, program } from '../helpers/programs.js'
import t from '../helpers/tap.js'
import { situations } from '../pointer/situations.js'

const { IGNITION_SPEC2 } = process.env

async function agrees(t, ignition, spec) {
  for (const [name, config] of await situations(t, spec, { ownProcess: true })) {
    // Without a limit, Ignition tries again for ever.
    const text = JSON.stringify({ ignition: { ...config.ignition, timeouts: { httpTotal: 2 } } })
    const { code } = await cli(['probe', file('worker.ign', text)])
    t.equal(code === 0, boot(ignition, text, { net: true }).ok, name)
  }
}

t.test('probe agrees with spec 3 Ignition', needs('ignition', 'bwrap', 'root'), (t) =>
  agrees(t, program('ignition'), '3.2.0'),
)

t.test(
  'probe agrees with spec 2 Ignition',
  IGNITION_SPEC2 ? needs('bwrap', 'root') : { skip: 'set IGNITION_SPEC2 to the path of a spec 2 Ignition (0.35)' },
  (t) => agrees(t, IGNITION_SPEC2, '2.2.0'),
)

// An object with a field named toString cannot be turned into text. A command that meets one still answers.
import { join } from 'node:path'
import { directory } from '../helpers/files.js'
import { GROUP, machineConfig, withFiles2 } from '../helpers/manifests.js'
import { cli } from '../helpers/processes.js'
import t from '../helpers/tap.js'
import { HEALTHY, MOTD } from './dumps.js'

const ODD = { toString: 1 }
const WRITTEN = [
  machineConfig('50-old', 'worker', withFiles2(MOTD)),
  { apiVersion: `${GROUP}/v1`, kind: 'KubeletConfig', metadata: { name: 'pods' }, spec: {} },
]
const dumpOf = (objects) => join(directory({ 'a.json': { kind: 'List', items: [...HEALTHY, ...objects] } }), 'a.json')

t.test('a misshapen value in the fields that name an object', async (t) => {
  const whole = dumpOf(WRITTEN)
  const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': ODD }
  for (const [what, misshape] of Object.entries({
    apiVersion: (object) => ({ ...object, apiVersion: ODD }),
    kind: (object) => ({ ...object, kind: ODD }),
    name: (object) => ({ ...object, metadata: { ...object.metadata, name: ODD } }),
    annotation: (object) => ({ ...object, metadata: { ...object.metadata, annotations } }),
  })) {
    const file = dumpOf(WRITTEN.map(misshape))
    for (const args of [
      ['check', '--from', file],
      ['check', '--from', whole, '--base', file],
      ['diff', whole, file],
      ['translate', '--to=3.2', '--write', '--dry-run', file],
    ]) {
      t.notMatch((await cli(args)).stderr, 'TypeError', `${what}: ${args[0]}`)
    }
  }
})

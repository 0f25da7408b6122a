import { file } from '../helpers/files.js'
import { machineConfig, withFiles } from '../helpers/manifests.js'
import { launch, MAIN } from '../helpers/processes.js'
import t from '../helpers/tap.js'

t.test('a named pipe is read', async (t) => {
  const path = file('a.yaml', machineConfig('a', 'worker', withFiles()))
  const script = '"$0" "$1" check --json --from <(cat "$2")'
  const { stdout } = await launch('bash', ['-c', script, process.execPath, MAIN, path]).ended
  t.strictSame(JSON.parse(stdout).assumedPools, ['worker'])
})

import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { directory, EXAMPLES, write } from '../helpers/files.js'
import { machineConfig, textFile, withFiles } from '../helpers/manifests.js'
import { startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'
import { until } from '../helpers/wait.js'
import { closed, connectTo } from '../server/ports.js'

t.test('under a low ulimit, a crowd of connections stops neither the probes nor the reading of inputs', async (t) => {
  const manifests = directory({}, EXAMPLES)
  const server = await startServer(t, ['serve', manifests], { through: ['sh', '-c', 'ulimit -n 256; exec "$@"', 'sh'] })
  const crowd = Array.from({ length: 300 }, () => connectTo(server.urls.insecure))
  await Promise.race(crowd.map(closed))
  await until(async () => (await server.metric('mcs_connections_dropped_total')) >= 300 - 128)
  t.ok(readdirSync(`/proc/${server.child.pid}/fd`).length < 200)

  write(join(manifests, 'broken.yaml'), machineConfig('70-note', 'worker', withFiles(textFile('relative', 'a'))))
  await until(async () => (await server.metric('mcs_input_errors')) === 1)
  for (const socket of crowd) socket.destroy()
  await server.until('/config/master', {}, ({ status }) => status === 200)
  t.equal(server.logged('connection dropped').length, 1, 'one line tells of it')
})

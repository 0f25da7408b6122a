// One suite for every source. It uses the two pools that even the bootstrap server serves.
import { rmSync } from 'node:fs'
import { join } from 'node:path'
import { certificate } from '../helpers/certificates.js'
import { directory, write } from '../helpers/files.js'
import { pool } from '../helpers/manifests.js'
import { bootstrapArgs, startServer } from '../helpers/server.js'
import t from '../helpers/tap.js'
import { expectations, saying, suite } from './suite.js'

t.jobs = 4

/** `put` and `remove` change the objects that `server` reads. */
const inFiles = (fileOf) => ({
  put: (object) => write(fileOf(object.kind, object.metadata.name), object),
  remove: (kind, name) => rmSync(fileOf(kind, name)),
})

t.test('directory', async (t) => {
  const path = directory()
  const server = await startServer(t, ['serve', path])
  await suite(t, { server, followsRollouts: true, ...inFiles((kind, name) => join(path, `${kind}-${name}.yaml`)) })
})

t.test('bootstrap', async (t) => {
  const folders = {
    MachineConfigPool: 'machine-pools',
    MachineConfig: 'machine-configs',
    ControllerConfig: 'controller-config',
  }
  const base = directory({ kubeconfig: 'kind: Config' })
  const server = await startServer(t, bootstrapArgs(base, await certificate()))
  const files = inFiles((kind, name) => join(base, folders[kind], `${name}.yaml`))
  await suite(t, { server, followsRollouts: false, ...files })
})

t.test('serve assumes the built-in pools until it sees a pool, and skips what is excluded', async (t) => {
  const path = directory({ 'a.yaml': saying('a', 'one', 'worker'), 'chart/a.yaml': '{{ broken' })
  const { serves, fails } = expectations(await startServer(t, ['serve', path, '--exclude', 'chart/**']))
  await serves('worker', 'one')
  write(join(path, 'infra.yaml'), pool('infra'))
  t.equal((await fails('worker', 'unknown-pool')).status, 503)
})

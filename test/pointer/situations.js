// Pointer configs and servers, with the step at which a boot fails. Real Ignition is held to the same table.
import { createHash } from 'node:crypto'
import { authority, pointer, serving } from '../helpers/authority.js'
import { directory } from '../helpers/files.js'
import { machineConfig, pool, textFile, withFiles } from '../helpers/manifests.js'
import { startServer } from '../helpers/server.js'

const [CA, OTHER, EXPIRED] = await Promise.all([
  authority('root-ca'),
  authority('other'),
  authority('old', { until: -1 }),
])

export const MANIFESTS = directory({
  'pool.yaml': pool('worker'),
  'motd.yaml': machineConfig('50-motd', 'worker', withFiles(textFile('/etc/motd', 's3cret'))),
})

/** Each is `[name, pointer config, failed step]`. */
export async function situations(t, spec, options) {
  async function urlOf(certificate) {
    const { urls } = await startServer(t, ['serve', MANIFESTS, ...certificate.flags], options)
    return `${urls.secure}/config/worker`
  }
  const names = ['127.0.0.1']
  const good = await urlOf(await serving(CA, names))
  const isOld = spec.startsWith('2.')
  const hashed = pointer(spec, good, CA.cert)
  Object.values(hashed.ignition.config)[0][0].verification = { hash: `sha512-${createHash('sha512').digest('hex')}` }
  return [
    ['all is well', pointer(spec, good, CA.cert)],
    ['its CA is in a second entry', pointer(spec, good, OTHER.cert, CA.cert)],
    ['its CA is second in a bundle', pointer(spec, good, OTHER.cert + CA.cert), isOld ? 'verify' : undefined],
    ['an empty line after the CA', pointer(spec, good, `${CA.cert}\n`), isOld ? undefined : 'read'],
    ['a CA that is no PEM', pointer(spec, good, 'MIIB'), 'read'],
    ['another CA', pointer(spec, good, OTHER.cert), 'verify'],
    ['an expired CA', pointer(spec, await urlOf(await serving(EXPIRED, names)), EXPIRED.cert), 'verify'],
    ['an expired certificate', pointer(spec, await urlOf(await serving(CA, names, { until: -1 })), CA.cert), 'verify'],
    ['another name', pointer(spec, await urlOf(await serving(CA, ['api.example.test'])), CA.cert), 'verify'],
    ['no such pool', pointer(spec, good.replace('worker', 'gpu'), CA.cert), 'fetch'],
    ['a wrong hash', hashed, 'validate'],
  ]
}

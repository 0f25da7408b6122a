import { join } from 'node:path'
import { generate } from 'selfsigned'
import { directory } from './files.js'

/** A self-signed certificate for loopback, as PEM and as files. `flags` hands it to a server. */
export async function certificate(name = 'localhost', options = {}) {
  const { cert, private: key } = await generate([{ name: 'commonName', value: name }], {
    algorithm: 'sha256',
    extensions: [
      { name: 'basicConstraints', cA: true },
      {
        name: 'subjectAltName',
        altNames: [
          { type: 2, value: 'localhost' },
          { type: 7, ip: '127.0.0.1' },
        ],
      },
    ],
    ...options,
  })
  const path = directory({ 'tls.crt': cert, 'tls.key': key })
  const [certFile, keyFile] = [join(path, 'tls.crt'), join(path, 'tls.key')]
  return { cert, key, certFile, keyFile, flags: ['--cert', certFile, '--key', keyFile] }
}

// Certificate authorities, and what they sign. Dates are in days from now.
import { execFileSync } from 'node:child_process'
import { generate } from 'selfsigned'
import { file } from './files.js'

const inDays = (days) => new Date(Date.now() + days * 86_400_000)

async function made(name, extensions, { from = -400, until = 3000, ca }) {
  const options = { keyType: 'ec', algorithm: 'sha256', notBeforeDate: inDays(from), notAfterDate: inDays(until) }
  const { cert, private: key } = await generate([{ name: 'commonName', value: name }], { ...options, extensions, ca })
  const pem = `${cert.trim()}\n`
  return { cert: pem, key, flags: ['--cert', file('tls.crt', pem), '--key', file('tls.key', key)] }
}

export const authority = (name, options = {}) => made(name, [{ name: 'basicConstraints', cA: true }], options)

/** A serving certificate. Without `names` it has only a common name, localhost. */
export function serving(ca, names, options) {
  const altNames = names.map((name) => (/^[\d.]+$/.test(name) ? { type: 7, ip: name } : { type: 2, value: name }))
  const alternatives = names.length > 0 ? [{ name: 'subjectAltName', altNames }] : []
  return made('localhost', [{ name: 'basicConstraints', cA: false }, ...alternatives], { ...options, ca })
}

/** A pointer config. Each entry of `authorities` is the text of one entry. */
export function pointer(version, source, ...authorities) {
  const certificateAuthorities = authorities.map((pem) => ({ source: `data:;base64,${btoa(pem)}` }))
  const config = { [version.startsWith('2.') ? 'append' : 'merge']: [{ source }] }
  return { ignition: { version, config, security: { tls: { certificateAuthorities } } } }
}

/** A kubelet's certificate signing request, made by OpenSSL. `purpose` is `client` or `serving`. */
export function signingRequest(name, node, purpose = 'client', ...conditions) {
  const newKey = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-keyout', file('key', '')]
  const pem = execFileSync('openssl', ['req', '-new', ...newKey, '-subj', `/O=system:nodes/CN=system:node:${node}`], {
    stdio: 'pipe',
  })
  return {
    kind: 'CertificateSigningRequest',
    metadata: { name },
    spec: {
      request: pem.toString('base64'),
      signerName: `kubernetes.io/${purpose === 'client' ? 'kube-apiserver-client-kubelet' : 'kubelet-serving'}`,
      usages: ['digital signature', purpose === 'client' ? 'client auth' : 'server auth'],
    },
    status: { conditions: conditions.map((type) => ({ type, status: 'True' })) },
  }
}

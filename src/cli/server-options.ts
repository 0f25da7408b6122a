import type { Logger } from 'pino'
import type { TlsProfile } from '../../schemas/kubernetes.js'
import { UserError } from '../core/errors.js'
import { describeSome } from '../core/finding.js'
import { readLastToken } from '../files/credentials.js'
import type { Api } from '../kubernetes/api.js'
import { usageStoreFor } from '../retirement/usage/stores.js'
import type { ServerOptions, TlsPort } from '../server/options.js'
import { tlsSettings } from '../server/tls-settings.js'
import type { Source } from '../sources/snapshot.js'
import { DEFAULT_SPEC, type ServerFlags } from './serving-flags.js'
import { translationOptionsOf } from './translation-flags.js'

/** What a command opens for its server. */
export interface ServerInputs {
  source: Source
  api?: Api
  tlsProfile?: TlsProfile
}

const usageError = (message: string): UserError => new UserError(message, 2)

/** Refuses flags that cannot work together. */
export function checkServerFlags(flags: ServerFlags): void {
  const { cert, key, insecurePort, alertmanagerUrl, alertmanagerTokenFile } = flags
  if ((cert === undefined) !== (key === undefined)) throw usageError('--cert and --key go together')
  if (insecurePort === 'off' && cert === undefined) {
    throw usageError('--insecure-port=off leaves no port for configs; give --cert and --key to open the TLS port')
  }
  if (alertmanagerTokenFile === undefined) return
  if (!alertmanagerUrl) throw usageError('--alertmanager-token-file needs --alertmanager-url')
  if (alertmanagerUrl.username) {
    throw usageError('give either --alertmanager-token-file or a user name in --alertmanager-url, not both')
  }
}

/** Warns of mistakes that do not stop the server. */
export async function warnOfServerFlags({ alertmanagerTokenFile }: ServerFlags, log: Logger): Promise<void> {
  if (alertmanagerTokenFile === undefined) return
  const token = await readLastToken(alertmanagerTokenFile)
  if (token.ok) return
  const cause = describeSome(token.findings, 1)
  log.warn({ cause }, 'no alert is sent until the file of --alertmanager-token-file holds a token')
}

function tlsPort(port: number | undefined, cert: string | undefined, key: string | undefined): TlsPort | undefined {
  return port === undefined || cert === undefined || key === undefined ? undefined : { port, cert, key }
}

export function serverOptionsOf(
  flags: ServerFlags,
  { source, api, tlsProfile }: ServerInputs,
  log: Logger,
): ServerOptions {
  const tlsFlags = { minVersion: flags.tlsMinVersion, cipherSuites: flags.tlsCipherSuites }
  return {
    ...flags,
    source,
    api,
    usageStore: usageStoreFor(flags.stateDir, api),
    bindAddress: flags.bindAddress,
    insecurePort: flags.insecurePort === 'off' ? undefined : flags.insecurePort,
    secure: tlsPort(flags.securePort, flags.cert, flags.key),
    admission: tlsPort(flags.admissionPort, flags.admissionCert, flags.admissionKey),
    tls: tlsSettings(tlsFlags, tlsProfile, (message) => log.warn(message)),
    allowedSubnets: flags.allowCidr ?? [],
    trustedProxies: flags.trustedProxy ?? [],
    defaultSpec: flags.defaultSpec ?? DEFAULT_SPEC,
    translation: translationOptionsOf(flags),
    policyFile: flags.policy,
  }
}

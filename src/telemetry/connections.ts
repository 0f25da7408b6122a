import type { Logger } from 'pino'
import type { Recorder } from '../usage/recorder.js'
import { limitedWarnings } from './log.js'
import type { Metrics } from './metrics.js'

const DROP_CAUSES = {
  'too-many-connections': 'the port has as many connections as it can take; a higher `ulimit -n` may allow more',
  'too-many-requests': 'the client pipelined more requests than the server lets wait',
  'no-proxy-header': 'the peer is a --trusted-proxy, but did not begin with a valid PROXY header',
  'untrusted-proxy': 'the peer sent a PROXY header, but is not a --trusted-proxy',
}

const HANDSHAKE_CAUSES = {
  'certificate-rejected':
    'the client does not accept the certificate; check the CA and the host name in its pointer config, and its clock',
  'incompatible': 'the client and the server have no TLS version or cipher suite in common',
  'not-tls': 'the client sent something other than TLS, such as plain HTTP, or a PROXY header without --trusted-proxy',
  'abandoned': 'the client left or fell silent during the handshake; it may not trust the certificate, or be a probe',
  'other': 'the TLS library refused the handshake',
}

export type DropReason = keyof typeof DROP_CAUSES
type HandshakeReason = keyof typeof HANDSHAKE_CAUSES

/** By the error codes of Node and OpenSSL. The first match wins. */
const HANDSHAKE_ERRORS: { reason: HandshakeReason; pattern: RegExp }[] = [
  // Some clients send their alert unencrypted, which TLS 1.3 takes for a damaged record.
  { reason: 'certificate-rejected', pattern: /ALERT_(.*CERTIFICATE|UNKNOWN_CA|DECRYPT_ERROR)|BAD_RECORD_MAC/ },
  { reason: 'not-tls', pattern: /HTTP_REQUEST|HTTPS_PROXY_REQUEST|WRONG_VERSION_NUMBER|PACKET_LENGTH_TOO_LONG/ },
  { reason: 'incompatible', pattern: /PROTOCOL|VERSION_TOO_LOW|NO_SHARED|NO_SUITABLE|ALERT_HANDSHAKE_FAILURE/ },
  { reason: 'abandoned', pattern: /^ECONNRESET|^EPIPE|HANDSHAKE_TIMEOUT|UNEXPECTED_EOF/ },
]

/** Hears of connections that end before they make a request. */
export interface ConnectionObserver {
  dropped: (address: string, reason: DropReason) => void
  /** `error` is the code that Node gives. */
  handshakeFailed: (address: string, error: string) => void
}

/** Counts every such connection of one listener, and logs some. The recorder is given for a port that machines boot from. */
export function observeConnections(
  listener: string,
  log: Logger,
  metrics: Metrics,
  recorder?: Recorder,
): ConnectionObserver {
  const warnOfDrop = limitedWarnings(log, 'connection dropped')
  const warnOfHandshake = limitedWarnings(log, 'TLS handshake failed')
  return {
    dropped(address, reason) {
      metrics.droppedConnections.inc({ listener, reason })
      warnOfDrop(`${address} ${reason}`, { address, listener, reason, cause: DROP_CAUSES[reason] })
    },
    handshakeFailed(address, error) {
      const reason = HANDSHAKE_ERRORS.find(({ pattern }) => pattern.test(error))?.reason ?? 'other'
      if (reason === 'certificate-rejected') recorder?.certificateRejected(address)
      metrics.handshakeFailures.inc({ listener, reason })
      warnOfHandshake(`${address} ${reason}`, { address, listener, reason, cause: HANDSHAKE_CAUSES[reason], error })
    },
  }
}

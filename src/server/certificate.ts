import { createPrivateKey, X509Certificate } from 'node:crypto'
import { createSecureContext, type SecureContextOptions } from 'node:tls'
import type { Logger } from 'pino'
import { UserError, valueOrThrow } from '../core/errors.js'
import { FileSet } from '../files/watch.js'
import type { Contents } from '../files/read.js'
import { decodeText } from '../documents/text.js'
import type { TlsSettings } from './tls-settings.js'

/** A serving certificate that follows its files. */
export interface Certificate {
  context: () => SecureContextOptions
  /** Seconds since 1970. */
  expiry: () => number
  onChange: (listener: () => void) => void
  close: () => void
}

interface Pair {
  context: SecureContextOptions
  expiry: number
}

function attempt<T>(action: () => T, problem: string): T {
  try {
    return action()
  } catch {
    throw new UserError(problem)
  }
}

function loadPair(
  files: ReadonlyMap<string, Contents>,
  certFile: string,
  keyFile: string,
  settings: TlsSettings,
): Pair {
  const [cert = '', key = ''] = [certFile, keyFile].map((file) => {
    const contents = files.get(file)
    return contents && decodeText(valueOrThrow(contents))
  })
  const leaf = attempt(() => new X509Certificate(cert), `${certFile} is not a PEM certificate`)
  const privateKey = attempt(() => createPrivateKey(key), `${keyFile} is not an unencrypted PEM private key`)
  if (!leaf.checkPrivateKey(privateKey)) throw new UserError(`${keyFile} is not the key of ${certFile}`)
  const context = { ...settings, cert, key }
  attempt(
    () => createSecureContext(context),
    `${certFile} cannot be used: its chain is damaged, or its key is too weak`,
  )
  return { context, expiry: Date.parse(leaf.validTo) / 1000 }
}

/** Fails if the pair is broken now. Later, a broken or half-written pair leaves the old one in use. */
export async function watchCertificate(
  certFile: string,
  keyFile: string,
  settings: TlsSettings,
  log: Logger,
): Promise<Certificate> {
  const listeners: (() => void)[] = []
  let pair: Pair
  const watched = await FileSet.of([certFile, keyFile], (files) => {
    try {
      pair = loadPair(files, certFile, keyFile, settings)
      for (const listener of listeners) listener()
      log.info({ file: certFile }, 'the certificate was reloaded')
    } catch (error) {
      log.warn({ cause: (error as Error).message }, 'the certificate changed but cannot be used; keeping the old one')
    }
  })
  try {
    pair = loadPair(watched.files, certFile, keyFile, settings)
  } catch (error) {
    watched.close()
    throw error
  }
  return {
    context: () => pair.context,
    expiry: () => pair.expiry,
    onChange: (listener) => void listeners.push(listener),
    close: () => watched.close(),
  }
}

// What a difference may show. It often ends up in a pull request or a CI log.
import type { FieldValue } from './fields.js'
import type { Item } from './items.js'

const HIDDEN = '(hidden)'

const SECRET_FIELD = /(^|\.)(passwordHash|sshAuthorizedKeys|httpHeaders|keyFile|verification|custom\.config)(\.|$)/

const SECRET_PATHS = [
  /^\/var\/lib\/kubelet\/config\.json$/,
  /^\/(var\/roothome|root|(var\/)?home)\//,
  /(netrc|\.secrets|snmpd\.conf)$/,
  /kubeconfig|pull-?secret|authorized_keys/i,
  /(auth\.json|\.docker\/config\.json|\.dockercfg|shadow-?|htpasswd)$/,
  /[._-](key|keys|keytab|p12|pfx|psk|token)$/,
]

const SECRET_CONTENTS = {
  privateKey: /-----BEGIN [A-Z\d ]*PRIVATE KEY/,
  pullSecret: /"auths"\s*:/,
  kubeconfig: /client-key-data|current-context/,
  passwordHash: /\$(1|2[abxy]|5|6|7|g?y|apr1|argon2\w+)\$[\w./$=,+]{8}|grub\.pbkdf2/,
  ignitionConfig: /["']?ignition["']?\s*:\s*(\{|\n)/,
}

/** People leave @ and / in a password unescaped, so this goes up to the last @ that is not an image's digest. */
const URL_USER = /(:\/\/|iscsi:)(?:[^\s/:]{1,4096}|[^\s/:]{0,256}:\S{0,4096})@(?!sha256:)/g

const PROXY_USER = /(proxy=["']?)[^\s/:]{1,256}:[^\s/]{1,4096}@/gi
const LOGIN_PASSWORD = /(\blogin\b.{0,256}?\s-p\s*).+/g
/** Signed URLs carry their credentials in the query. */
const URL_QUERY = /(:\/\/[^\s?"']{1,2048}\?)[^\s"']+/g
const CREDENTIAL_HEADER = /((?:authorization|cookie|x-[\w-]{0,32}(?:key|token))["']?\s*[:=]\s*).+/gi
const CREDENTIAL_NAME = 'password|passwd|passphrase|_pass\\b|secret|token|psk|(?:private|api|access|activation)[_-]?key'
const CREDENTIAL_SETTING = new RegExp(`((?:${CREDENTIAL_NAME})[\\w-]{0,32}["']?\\s*[:=]\\s*).+`, 'gi')
const CREDENTIAL_FLAG = new RegExp(`(\\s--?(?:${CREDENTIAL_NAME})\\s+|\\s(?:-u|--user)\\s+(?=\\S{1,256}:)).+`, 'gi')

/** Text without the credentials in its URLs, headers, settings and flags. */
export function withoutCredentials(text: string): string {
  const patterns = [URL_QUERY, CREDENTIAL_HEADER, CREDENTIAL_SETTING, CREDENTIAL_FLAG, LOGIN_PASSWORD]
  const withoutUsers = text.replace(URL_USER, `$1${HIDDEN}@`).replace(PROXY_USER, `$1${HIDDEN}@`)
  return patterns.reduce((shown, pattern) => shown.replace(pattern, `$1${HIDDEN}`), withoutUsers)
}

export function hasSecretContents({ kind, name, contents, isPrivate }: Item): boolean {
  if (isPrivate || (kind === 'file' && SECRET_PATHS.some((pattern) => pattern.test(name)))) return true
  const text = contents?.toString('latin1') ?? ''
  return Object.values(SECRET_CONTENTS).some((pattern) => pattern.test(text))
}

export function withoutSecrets(field: string, value: FieldValue): FieldValue {
  const hide = (text: string): string =>
    SECRET_FIELD.test(field) || text.toLowerCase().startsWith('data:') ? HIDDEN : withoutCredentials(text)
  if (Array.isArray(value)) return value.map(hide)
  return typeof value === 'string' ? hide(value) : value
}

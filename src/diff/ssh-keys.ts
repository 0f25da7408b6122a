import { createHash } from 'node:crypto'

export interface SshKey {
  type: string
  /** As `ssh-keygen -l` prints it. */
  fingerprint: string
  comment: string
  hasOptions: boolean
}

/** The data of every key begins with the length of its type's name, which is AAAA in base64. */
const TYPE_DATA_AND_COMMENT = /(?<=^|\s)([\w@.-]{1,64})[ \t]+(AAAA[A-Za-z\d+/]+=*)(?:[ \t]+(.*))?$/
const LENGTH_BYTES = 4

/** Reads a line of authorized_keys. Undefined if it holds no public key. */
export function sshKeyOf(line: string): SshKey | undefined {
  const match = TYPE_DATA_AND_COMMENT.exec(line.trim())
  const [, type = '', data = '', comment = ''] = match ?? []
  const bytes = Buffer.from(data, 'base64')
  if (!match || bytes.toString('latin1', LENGTH_BYTES, LENGTH_BYTES + type.length) !== type) return undefined
  const digest = createHash('sha256').update(bytes).digest('base64').replaceAll('=', '')
  return { type, fingerprint: `SHA256:${digest}`, comment, hasOptions: match.index > 0 }
}

import { policy, type Policy } from '../../schemas/policy.js'
import { check } from '../core/check-schema.js'
import { finding, type Finding } from '../core/finding.js'
import type { Contents } from '../files/read-file.js'
import { readDocuments } from '../files/yaml.js'

export interface PolicyFile {
  /** The last valid policy. */
  policy: Policy | undefined
  errors: Finding[]
}

export function loadPolicy(contents: Contents, file: string, previous?: PolicyFile): PolicyFile {
  const broken = (errors: Finding[]): PolicyFile => ({ policy: previous?.policy, errors })
  const documents = Buffer.isBuffer(contents) ? readDocuments(contents, file) : contents
  if (!Array.isArray(documents)) return broken([documents])
  const [first, second] = documents
  if (second)
    return broken([finding('error', 'unreadable', 'a policy is one document', second.place, 'Join the documents.')])
  const { value, findings } = check(policy, first?.value ?? {}, first?.place ?? { file, path: [] })
  return value ? { policy: value, errors: [] } : broken(findings)
}

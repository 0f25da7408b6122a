import { policy, type Policy } from '../../schemas/policy.js'
import { checkSchema } from '../core/check-schema.js'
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
  const documents = contents.ok ? readDocuments(contents.value, file) : contents
  if (!documents.ok) return broken(documents.findings)
  const [first, second] = documents.value
  if (second)
    return broken([finding('error', 'unreadable', 'a policy is one document', second.place, 'Join the documents.')])
  const checked = checkSchema(policy, first?.value ?? {}, first?.place ?? { file, path: [] })
  return checked.ok ? { policy: checked.value, errors: [] } : broken(checked.findings)
}

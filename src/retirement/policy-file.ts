import { policy, type Policy } from '../../schemas/policy.js'
import { checkSchema } from '../core/check-schema.js'
import { finding, type Finding } from '../core/finding.js'
import { failed, type Result } from '../core/result.js'
import { readDocuments } from '../documents/read.js'
import type { Contents } from '../files/read.js'

export interface PolicyFile {
  path: string
  /** The last valid policy. */
  policy: Policy | undefined
  errors: Finding[]
  warnings: Finding[]
  /** The policy is that of a file of zero bytes. */
  isFromEmptyFile?: boolean
}

export function readPolicy(contents: Contents, file: string): Result<Policy> {
  const documents = contents.ok ? readDocuments(contents.value, file) : contents
  if (!documents.ok) return documents
  const [first, second] = documents.value
  if (second) {
    return failed(finding('error', 'unreadable', 'a policy is one document', second.place, 'Join the documents.'))
  }
  return checkSchema(policy, first?.value ?? {}, first?.place ?? { file, path: [] })
}

/** Reads a policy file that may have been read before. */
export function loadPolicy(contents: Contents, path: string, previous?: PolicyFile): PolicyFile {
  const unchanged = { path, policy: undefined, ...previous, errors: [], warnings: [] }
  const isEmpty = contents.value?.length === 0

  // `generate > policy.yaml` empties the file first, and a spec that is served in that moment stays on for quietFor.
  if (isEmpty && previous?.policy && !previous.isFromEmptyFile) {
    const message = 'has become empty, so the last valid policy stays in force; to retire nothing, write `retire: []`'
    return { ...unchanged, warnings: [finding('warning', 'policy-emptied', message, { file: path, path: [] })] }
  }

  const read = readPolicy(contents, path)
  if (!read.ok) return { ...unchanged, errors: read.findings }
  return { ...unchanged, policy: read.value, isFromEmptyFile: isEmpty }
}

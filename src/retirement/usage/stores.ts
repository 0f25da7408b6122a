import { copyFile, mkdir, readFile, rename, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { configMap, OPERATOR_NAMESPACE } from '../../../schemas/kubernetes.js'
import { sha256 } from '../../core/digest.js'
import { codeOf } from '../../core/errors.js'
import type { Api } from '../../kubernetes/api.js'

export interface Stored {
  /** Undefined if there is no record yet. */
  text: string | undefined
  /** Replaces what was read, first copying it aside if asked. It fails with 409 if someone else wrote meanwhile. */
  replace: (text: string, keepAside: boolean) => Promise<void>
}

/** Where the usage record is kept. */
export interface UsageStore {
  name: string
  syncEveryMs: number
  read: () => Promise<Stored>
}

const RECORD = 'usage.json'
const CONFIG_MAP = 'machine-config-server-usage'

/** Named by its text, so that a write that is retried makes no second copy. */
const asideName = (text: string | undefined): string => `${RECORD}.damaged-${sha256(text ?? '').slice(0, 8)}`

export function fileStore(directory: string): UsageStore {
  const file = join(directory, RECORD)
  const read = async (): Promise<Stored> => {
    const text = await readFile(file, 'utf8').catch((error: unknown): undefined => {
      if (codeOf(error) !== 'ENOENT') throw error
    })
    const replace: Stored['replace'] = async (next, keepAside) => {
      await mkdir(directory, { recursive: true, mode: 0o700 })
      if (keepAside) await copyFile(file, join(directory, asideName(text)))
      await writeFile(`${file}.new`, next, { mode: 0o600, flush: true })
      await rename(`${file}.new`, file)
    }
    return { text, replace }
  }
  return { name: file, syncEveryMs: 500, read }
}

function configMapStore(api: Api): UsageStore {
  const collection = `/api/v1/namespaces/${OPERATOR_NAMESPACE}/configmaps`
  const path = `${collection}/${CONFIG_MAP}`
  const read = async (): Promise<Stored> => {
    const found = await api.find(path)
    const data = found && configMap.parse(found).data
    const text = data?.[RECORD]
    const replace: Stored['replace'] = async (next, keepAside) => {
      const base = found ?? { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: CONFIG_MAP } }
      const body = { ...base, data: { ...data, ...(keepAside && { [asideName(text)]: text }), [RECORD]: next } }
      await api.call(found ? 'PUT' : 'POST', found ? path : collection, { body })
    }
    return { text, replace }
  }
  return { name: `ConfigMap ${OPERATOR_NAMESPACE}/${CONFIG_MAP}`, syncEveryMs: 3000, read }
}

/** A state directory wins over the cluster. With neither, no record is kept. */
export const usageStoreFor = (stateDir: string | undefined, api: Api | undefined): UsageStore | undefined =>
  stateDir === undefined ? api && configMapStore(api) : fileStore(stateDir)

import { existsSync } from 'node:fs'
import { readFile } from 'node:fs/promises'
import { delimiter, dirname, resolve } from 'node:path'
import type { KubeConfig, User } from '@kubernetes/client-node'
import { parse } from 'yaml'
import * as z from 'zod'
import { causeOf, codeOf, UserError } from '../core/errors.js'

const tokenFiles = z.object({
  users: z.array(z.object({ name: z.string(), user: z.object({ tokenFile: z.string().optional() }).nullish() })),
})

/** The client overlooks a user's `tokenFile`, and would call without a name. */
async function withTokenFiles(users: User[], file: string): Promise<User[]> {
  const entries = tokenFiles.safeParse(parse(await readFile(file, 'utf8'), { logLevel: 'error' })).data?.users ?? []
  return Promise.all(
    users.map(async (user) => {
      const tokenFile = entries.find(({ name }) => name === user.name)?.user?.tokenFile
      // The file of a user that is not the current one need not exist.
      const token = tokenFile && (await readFile(resolve(dirname(file), tokenFile), 'utf8').catch(() => undefined))
      return token ? { ...user, token: token.trim() } : user
    }),
  )
}

/** As for kubectl, a list may name files that do not exist. */
function filesOf(kubeconfig: string): string[] {
  const files = kubeconfig.split(delimiter).filter(Boolean)
  return files.some(existsSync) ? files.filter(existsSync) : files
}

async function readKubeconfig(file: string, part: KubeConfig): Promise<KubeConfig> {
  try {
    part.loadFromFile(file)
    part.users = await withTokenFiles(part.users, file)
    return part
  } catch (error) {
    // The parser's own message quotes the file.
    const cause = codeOf(error) ? causeOf(error) : 'it is not a valid kubeconfig'
    throw new UserError(`cannot read the kubeconfig ${file}: ${cause}`)
  }
}

function chooseContext(credentials: KubeConfig, context: string): void {
  const names = credentials.contexts.map(({ name }) => name)
  if (!names.includes(context)) {
    throw new UserError(`the kubeconfig has no context ${context}; it has ${names.join(', ') || 'none'}`, 2)
  }
  credentials.setCurrentContext(context)
}

export const isInPod = (): boolean => Boolean(process.env.KUBERNETES_SERVICE_HOST)

/** `kubeconfig` is a path, or several as in KUBECONFIG. Without it, the pod's service account is used. */
export async function loadCredentials(kubeconfig: string | undefined, context?: string): Promise<KubeConfig> {
  if (!kubeconfig && !isInPod()) throw new UserError('this is not a pod of a cluster, so --kubeconfig is needed')
  // It costs half a second and 65 MiB, so only those who use a cluster load it.
  const { KubeConfig } = await import('@kubernetes/client-node')
  const credentials = new KubeConfig()
  if (!kubeconfig) credentials.loadFromCluster()
  for (const file of filesOf(kubeconfig ?? '')) {
    const part = await readKubeconfig(file, new KubeConfig())
    // Look-ups take the first entry of a name, as kubectl does.
    credentials.loadFromOptions({
      clusters: [...credentials.clusters, ...part.clusters],
      users: [...credentials.users, ...part.users],
      contexts: [...credentials.contexts, ...part.contexts],
      currentContext: credentials.currentContext || part.currentContext,
    })
  }
  if (context !== undefined) chooseContext(credentials, context)
  if (!URL.canParse(credentials.getCurrentCluster()?.server ?? '')) {
    throw new UserError(`the kubeconfig ${kubeconfig} has no current context with a server URL`)
  }
  return credentials
}

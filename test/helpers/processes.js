import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { createServer } from 'node:net'
import { join } from 'node:path'
import { directory } from './files.js'
import { ROOT } from './programs.js'

export const MAIN = join(ROOT, 'dist/src/cli/main.js')

export const USER_HOME = process.env.HOME
// No test may reach the cluster of whoever runs it.
process.env.HOME = directory()
delete process.env.KUBECONFIG
delete process.env.KUBERNETES_SERVICE_HOST

const running = new Set()
process.on('exit', () => running.forEach((child) => child.kill('SIGKILL')))

/** Starts a program and gathers its output. */
export function launch(command, args, { env, input, ...options } = {}) {
  const child = spawn(command, args, {
    ...options,
    env: {
      ...process.env,
      NODE_OPTIONS: '',
      // Node would load these at every start, and no test needs them.
      NODE_EXTRA_CA_CERTS: undefined,
      ...env,
    },
  })
  running.add(child)
  const launched = { child, stdout: '', stderr: '' }
  for (const name of ['stdout', 'stderr'])
    child[name]?.setEncoding('utf8').on('data', (text) => (launched[name] += text))
  child.stdin?.on('error', () => undefined).end(input)
  launched.ended = once(child, 'close').then(([code]) => {
    running.delete(child)
    return Object.assign(launched, { code })
  })
  launched.stop = (signal = 'SIGTERM') => {
    child.kill(signal)
    return launched.ended
  }
  return launched
}

export const launchCli = (args, options) => launch(process.execPath, [MAIN, ...args], options)

/** Loaded on demand, so that a stale build is replaced first. */
export const inProcess = () => import('./in-process.js')

/** Runs machine-config-server to its end: `{ code, stdout, stderr }`. It gets a process only for options that need one. */
export async function cli(args, { input, cwd, ...ofProcess } = {}) {
  if (Object.keys(ofProcess).length > 0) return launchCli(args, { input, cwd, ...ofProcess }).ended
  return (await inProcess()).runInProcess(args, { input, cwd })
}

const handedOut = new Set()

/** The kernel may offer a port again that was handed out here but is not bound yet. */
export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1')
  await once(server, 'listening')
  const { port } = server.address()
  await once(server.close(), 'close')
  if (handedOut.has(port)) return freePort()
  handedOut.add(port)
  return port
}

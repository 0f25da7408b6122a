import { launch, MAIN } from '../test/helpers/processes.js'
import { program } from '../test/helpers/programs.js'
import { SPEC_3 } from './servers.js'

export const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)]

export async function millisecondsOf(action) {
  const start = performance.now()
  await action()
  return performance.now() - start
}

const PRINT_PEAK = 'data:text/javascript,process.on("exit",()=>console.error(process.resourceUsage().maxRSS))'

/** The time, the peak memory and the output of one command. */
export async function costOfCommand(args, expectedCode) {
  const start = performance.now()
  const { code, stdout, stderr } = await launch(process.execPath, ['--import', PRINT_PEAK, MAIN, ...args]).ended
  if (code !== (expectedCode ?? code)) throw new Error(`${args[0]} ended with ${code}: ${stderr}`)
  return { ms: performance.now() - start, mebibytes: Number(stderr.trim().split('\n').at(-1)) / 1024, stdout }
}

async function rateOf({ url }, seconds) {
  if (!program('wrk')) throw new Error('the benchmark needs wrk: run scripts/install-test-programs.sh')
  const args = [
    '-t1',
    '-c16',
    `-d${seconds}s`,
    '--timeout=10s',
    '-H',
    `Accept: ${SPEC_3.accept}`,
    `${url}/config/master`,
  ]
  const { stdout } = await launch(program('wrk'), args).ended
  if (/Non-2xx|Socket errors/.test(stdout)) throw new Error(`some requests failed:\n${stdout}`)
  return Number(/Requests\/sec:\s+([\d.]+)/.exec(stdout)[1])
}

/** Requests a second for each server. They take turns, so that a busy moment of the machine hits all alike. */
export async function ratesOf(servers, rounds = 7) {
  for (const server of servers) await rateOf(server, 2)
  const rates = servers.map(() => [])
  for (let round = 0; round < rounds; round++) {
    for (const [index, server] of servers.entries()) rates[index].push(await rateOf(server, 3))
  }
  return rates.map(median)
}

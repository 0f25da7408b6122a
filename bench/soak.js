import { Agent } from 'node:http'
import { join } from 'node:path'
import { sha256 } from '../dist/src/core/json.js'
import { BOOTSTRAP, directory, write } from '../test/helpers/files.js'
import { OLD_NODE, request } from '../test/helpers/server.js'
import { sleep } from '../test/helpers/wait.js'
import { MASTER, MASTER_FILE, versionsOf } from './fixture.js'
import { median } from './measure.js'
import { bootstrap, SPEC_3, startOurs } from './servers.js'

const CLIENTS = 8
const SCRAPE_EVERY_SECONDS = 15
const VERSION_MARK = /version-(\d+)-/g

/** The version stands in the first and last file, and in their copies in the embedded MachineConfig. */
function wholeVersionOf({ status, headers, bytes, text }) {
  const numbers = [...text.matchAll(VERSION_MARK)].map(([, number]) => number)
  const isWhole =
    status === 200 &&
    numbers.length === 4 &&
    new Set(numbers).size === 1 &&
    sha256(bytes).startsWith(JSON.parse(headers.etag))
  return isWhole ? numbers[0] : undefined
}

function mediansOfFifths(samples) {
  const length = samples.length / 5
  return [0, 1, 2, 3, 4].map((fifth) =>
    median(samples.slice(Math.floor(fifth * length), Math.ceil((fifth + 1) * length))),
  )
}

export async function soak(report, { soakSeconds }) {
  const version = versionsOf(MASTER)
  const base = directory({ [MASTER_FILE]: version(0) }, BOOTSTRAP)
  const server = await startOurs([...bootstrap(base), '--state-dir', directory()])
  const agent = new Agent({ keepAlive: true })
  const answers = new Map()
  const memory = []
  const end = Date.now() + soakSeconds * 1000

  const clients = Array.from({ length: CLIENTS }, async (_, index) => {
    const headers = index % 4 === 0 ? OLD_NODE : SPEC_3
    while (Date.now() < end) {
      const number = wholeVersionOf(await request(`${server.url}/config/master`, headers, { agent }))
      answers.set(number, (answers.get(number) ?? 0) + 1)
    }
  })
  for (let second = 1; Date.now() < end; second++) {
    write(join(base, MASTER_FILE), version(second))
    if (second % SCRAPE_EVERY_SECONDS === 0) await request(`${server.metricsUrl}/metrics`)
    await sleep(1000)
    memory.push(server.resident())
  }
  await Promise.all(clients)

  const fifths = mediansOfFifths(memory)
  const total = [...answers.values()].reduce((sum, count) => sum + count)
  report.figure(`answers in ${soakSeconds} s, and versions seen`, `${total}, ${answers.size}`)
  report.figure('resident memory in each fifth of the run', `${fifths.map((value) => value.toFixed(0)).join(', ')} MiB`)
  report.goal(
    'flat memory: the last fifth within a tenth of the second',
    (fifths[4] / fifths[1]).toFixed(2),
    fifths[4] <= 1.1 * fifths[1],
  )
  report.goal('no answer that is not wholly one version', answers.get(undefined) ?? 0, !answers.has(undefined))
}

import { join } from 'node:path'
import { SPECS } from '../dist/schemas/spec.js'
import { directory, write } from '../test/helpers/files.js'
import { OLD_NODE, request, sample } from '../test/helpers/server.js'
import { sleep } from '../test/helpers/wait.js'
import { manyPools, SHARED_FILE, sharedVersion } from './fixture.js'
import { millisecondsOf } from './measure.js'
import { SPEC_3, startOurs } from './servers.js'

const POOLS = Array.from({ length: 300 }, (_, index) => `pool-${index}`)
const CHANGES = 3
const PROBE_PAUSE_MS = 10
const LIMIT_MS = 60_000

async function fetchConfig(server, pool, headers) {
  const answer = await request(`${server.url}/config/${pool}`, headers)
  if (answer.status !== 200) throw new Error(`pool ${pool} was refused: ${answer.text}`)
  return answer.text
}

async function scrape(server) {
  const { text } = await request(`${server.metricsUrl}/metrics`)
  const servable = sample(text, 'mcs_pool_spec_servable')
  if (servable !== POOLS.length * SPECS.length) throw new Error(`the scrape has ${servable} servable specs`)
}

/** Asks for /healthz again and again while `action` runs, and gives the longest wait. */
async function longestWaitDuring(server, action) {
  const running = action()
  let ended = false
  running.finally(() => (ended = true)).catch(() => undefined)
  let longest = 0
  while (!ended) {
    longest = Math.max(longest, await millisecondsOf(() => request(`${server.url}/healthz`)))
    await sleep(PROBE_PAUSE_MS)
  }
  await running
  return longest
}

/** Changes one line, and scrapes as soon as the server has the change. */
async function changeAndScrape(server, base, number) {
  let scrapeMs
  const waitMs = await longestWaitDuring(server, async () => {
    const deadline = Date.now() + LIMIT_MS
    write(join(base, SHARED_FILE), sharedVersion(number))
    while (!(await fetchConfig(server, POOLS[0], SPEC_3)).includes(`version-${number}-`)) {
      if (Date.now() > deadline) throw new Error('the change was not served')
      await sleep(PROBE_PAUSE_MS)
    }
    scrapeMs = await millisecondsOf(() => scrape(server))
  })
  return { waitMs, scrapeMs }
}

async function fetchAll(server, number) {
  for (const pool of POOLS) {
    for (const headers of [OLD_NODE, SPEC_3]) {
      const text = await fetchConfig(server, pool, headers)
      if (!text.includes(`version-${number}-`)) throw new Error(`pool ${pool} is out of date`)
    }
  }
}

export async function pools(report) {
  const base = directory(manyPools(POOLS))
  // The fixture's files hold generated text.
  const server = await startOurs(['serve', base, '--ignore=bad-syntax'])
  await scrape(server)

  const rounds = []
  const cpuBefore = server.cpuMs()
  for (let number = 1; number <= CHANGES; number++) rounds.push(await changeAndScrape(server, base, number))
  const waitMs = Math.max(...rounds.map((round) => round.waitMs))
  const scrapeMs = Math.max(...rounds.map((round) => round.scrapeMs))
  report.figure('processor time for one change and scrape', `${((server.cpuMs() - cpuBefore) / CHANGES).toFixed(0)} ms`)
  report.goal('no request waits more than 250 ms', `${waitMs.toFixed(0)} ms`, waitMs <= 250)
  report.goal('the scrape ends within 3 s', `${(scrapeMs / 1000).toFixed(1)} s`, scrapeMs <= 3000)

  const fetchMs = await millisecondsOf(() => fetchAll(server, CHANGES))
  report.figure('fetching every pool in two specs', `${(fetchMs / 1000).toFixed(1)} s`)
  report.goal('peak under 300 MiB', server.peak().toFixed(0), server.peak() < 300)
}

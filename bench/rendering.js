import { join } from 'node:path'
import { translate } from '../dist/src/ignition/index.js'
import { MACHINE_CONFIGS } from '../dist/src/machineconfig/objects.js'
import { loadInputFile } from '../dist/src/sources/input-file.js'
import { BOOTSTRAP, directory, write } from '../test/helpers/files.js'
import { OLD_NODE, request } from '../test/helpers/server.js'
import { sleep } from '../test/helpers/wait.js'
import { MASTER_FILE, scaled, versionsOf } from './fixture.js'
import { median, millisecondsOf } from './measure.js'
import { bootstrap, SPEC_3, startGo, startOurs } from './servers.js'

const WARM_UP = 5
const ROUNDS = 11
const TRANSLATIONS_IN_A_ROUND = 10
const SPECS = { 'spec 2': OLD_NODE, 'spec 3': SPEC_3 }

async function medianOf(measureOnce) {
  const times = []
  for (let round = 0; round < WARM_UP + ROUNDS; round++) times.push(await measureOnce(round))
  return median(times.slice(WARM_UP))
}

/** The server reads a changed file before anyone asks, so that work is timed apart and counted in. */
async function afterChange(times) {
  const version = versionsOf(scaled(times))
  const base = directory({}, BOOTSTRAP)
  const { url, stop } = await startOurs(bootstrap(base))
  const bytes = Buffer.from(version(0))
  const reading = await medianOf(() =>
    millisecondsOf(() => loadInputFile({ ok: true, value: bytes }, MASTER_FILE).objects.map(MACHINE_CONFIGS.read)),
  )
  const results = {}
  for (const [name, headers] of Object.entries(SPECS)) {
    const asking = await medianOf(async (round) => {
      const number = `${name.at(-1)}${round}`
      write(join(base, MASTER_FILE), version(number))
      await sleep(1000)
      let answer
      const time = await millisecondsOf(async () => (answer = await request(`${url}/config/master`, headers)))
      if (!answer.text.includes(`version-${number}-`)) throw new Error('a change was not served within a second')
      return time
    })
    results[name] = { reading, asking, total: reading + asking }
  }
  await stop()
  return results
}

export async function firstAnswer(report, { go }) {
  const [once, tenfold] = [await afterChange(1), await afterChange(10)]
  const theirs = go && (await startGo(go, bootstrap()))
  for (const [name, headers] of Object.entries(SPECS)) {
    for (const [size, { reading, asking, total }] of [
      ['the fixture', once[name]],
      ['ten times the fixture', tenfold[name]],
    ]) {
      report.figure(
        `${name}, ${size}: reading + first request`,
        `${reading.toFixed(1)} + ${asking.toFixed(1)} = ${total.toFixed(1)} ms`,
      )
    }
    const growth = tenfold[name].total / once[name].total
    report.goal(`${name}: ten times the config takes at most 12 times as long`, growth.toFixed(1), growth <= 12)
    if (!theirs) continue
    const ordinary = await medianOf(() => millisecondsOf(() => request(`${theirs.url}/config/master`, headers)))
    report.goal(
      `${name}: faster than an ordinary request to Go`,
      `${once[name].total.toFixed(1)} against ${ordinary.toFixed(1)} ms`,
      once[name].total < ordinary,
    )
  }
}

function millisecondsToTranslate(config, to) {
  const start = performance.now()
  for (let count = 0; count < TRANSLATIONS_IN_A_ROUND; count++) {
    if (!translate(config, to).ok) throw new Error('the fixture was refused')
  }
  return (performance.now() - start) / TRANSLATIONS_IN_A_ROUND
}

/** The configs take turns, so that a busy moment of the machine hits all sizes alike. */
function mediansToTranslate(configs, to) {
  const rounds = Array.from({ length: WARM_UP + ROUNDS }, () =>
    configs.map((config) => millisecondsToTranslate(config, to)),
  )
  return configs.map((_, index) => median(rounds.slice(WARM_UP).map((round) => round[index])))
}

export async function translation(report) {
  for (const [direction, from, to] of [
    ['down', '3.5', '2.2'],
    ['up', '2.2', '3.5'],
  ]) {
    const configs = [1, 2, 5, 10].map((size) => translate(scaled(size).spec.config, from).config)
    const times = mediansToTranslate(configs, to)
    report.figure(
      `${direction}, at 1, 2, 5 and 10 times the fixture`,
      `${times.map((time) => time.toFixed(1)).join(', ')} ms`,
    )
    report.goal(
      `${direction}: ten times the size takes at most 12 times as long`,
      (times[3] / times[0]).toFixed(1),
      times[3] <= 12 * times[0],
    )
  }
}

import { directory } from '../test/helpers/files.js'
import { request } from '../test/helpers/server.js'
import { ratesOf } from './measure.js'
import { bootstrap, SPEC_3, startBare, startGo, startOurs } from './servers.js'

export async function repeat(report, { go }) {
  const ours = await startOurs([...bootstrap(), '--state-dir', directory()])
  const { bytes } = await request(`${ours.url}/config/master`, SPEC_3)
  report.figure('answer', `${Math.round(bytes.length / 1000)} KB`)
  const [ourRate, bareRate] = await ratesOf([ours, await startBare(ours)])
  report.figure('ours, with logs, metrics and the usage record', `${ourRate.toFixed(0)} a second`)
  report.figure('bare node:http', `${bareRate.toFixed(0)} a second`)
  report.goal('at least 0.8 of bare node:http', (ourRate / bareRate).toFixed(2), ourRate >= 0.8 * bareRate)
  if (!go) return
  const [goRate] = await ratesOf([await startGo(go, bootstrap())], 3)
  report.figure('Go', `${goRate.toFixed(1)} a second`)
  report.goal('at least 200 times Go', (ourRate / goRate).toFixed(0), ourRate >= 200 * goRate)
}

import { checkedReport, lookAtInputs } from '../../dist/src/cli/check/checked-report.js'
import { parseRelease } from '../../dist/src/core/release.js'

/** The report of `check`, made in this process. The flags are named as in the code, and `to` is text. */
export async function checked({ to, ...flags }) {
  const all = { ...flags, to: parseRelease(to) }
  return checkedReport(await lookAtInputs(all), all)
}

export const verdictsOf = ({ upgrade }) => upgrade.map(({ release, verdict }) => `${release} ${verdict}`)

export const subjectsOf = ({ notChecked }) => notChecked.map(({ subject }) => subject)

export const codesOf = (findings) => findings.map(({ severity, code }) => `${severity} ${code}`)

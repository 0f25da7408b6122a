import { reportOf } from '../../dist/src/cli/check-inputs.js'
import { parseRelease } from '../../dist/src/core/versions.js'

/** The report of `check`, made in this process. The flags are named as in the code, and `to` is text. */
export const checked = ({ to, ...flags }) => reportOf({ ...flags, to: parseRelease(to) })

export const verdictsOf = ({ upgrade }) => upgrade.map(({ release, verdict }) => `${release} ${verdict}`)

export const subjectsOf = ({ notChecked }) => notChecked.map(({ subject }) => subject)

export const codesOf = (findings) => findings.map(({ severity, code }) => `${severity} ${code}`)

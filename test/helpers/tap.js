// Every test file takes tap from here, so that none tests a stale build.
import t from 'tap'
import './fresh-build.js'

// A file that is run alone does not get the limit in .taprc.
t.setTimeout(600_000)

export default t

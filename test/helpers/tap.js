// Every test file takes tap from here, so that none tests a stale build.
import t from 'tap'
import './fresh-build.js'

t.setTimeout(600_000)

export default t

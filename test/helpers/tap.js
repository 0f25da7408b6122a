// Every test file takes tap from here, so that none tests a stale build.
import './fresh-build.js'

export { default } from 'tap'

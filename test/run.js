// Runs the test files that are named in one process: node test/run.js test/cli/*.test.js
import { runFiles } from './helpers/tap.js'

await runFiles(process.argv.slice(2))

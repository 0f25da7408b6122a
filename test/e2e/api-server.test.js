// The files in cluster/ share one API server, because they run in this one process. Each also runs alone.
import { readdirSync } from 'node:fs'
import '../helpers/tap.js'

for (const name of readdirSync(new URL('cluster', import.meta.url))) await import(`./cluster/${name}`)

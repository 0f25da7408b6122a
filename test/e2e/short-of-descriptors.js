// Run by files.test.js with a low limit of descriptors. It prints what two sets hold while none is left, and after.
import { closeSync, openSync, writeSync } from 'node:fs'
import { join } from 'node:path'
import { listDirectory } from '../../dist/src/files/listing.js'
import { FileSet } from '../../dist/src/files/watch.js'
import { until } from '../helpers/wait.js'

const root = process.argv[2]
const token = join(root, 'token')
const asText = (contents) => contents.value?.toString() ?? 'broken'
const sets = [
  await FileSet.open(() => listDirectory(root, { wants: (name) => name.endsWith('.yaml') }), asText),
  await FileSet.open(() => [token], asText),
]
const state = () => sets.map(({ files, outage }) => ({ texts: [...files.values()], cause: outage?.cause }))

const descriptors = [openSync(token, 'r+')]
function takeAllDescriptors() {
  try {
    for (;;) descriptors.push(openSync('/dev/null'))
  } catch {
    // None is left.
  }
}

takeAllDescriptors()
writeSync(descriptors[0], 'new')
await until(() => sets.every(({ outage }) => outage))
const during = state()

for (const descriptor of descriptors) closeSync(descriptor)
await until(() => sets.every(({ outage }) => !outage))
console.log(JSON.stringify({ during, after: state() }))

import { createRequire } from 'node:module'

export const VERSION: string = (
  createRequire(import.meta.url)('machine-config-server/package.json') as { version: string }
).version

#!/usr/bin/env node
import { hasBundle, QUICK_COMMANDS, runBundle } from './bundle.js'

if (QUICK_COMMANDS.includes(process.argv[2] ?? '') && hasBundle()) runBundle()
else await import('./process.js')

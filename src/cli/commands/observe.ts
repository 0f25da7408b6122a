import { Command } from 'commander'
import { openCluster } from '../../sources/follow.js'
import { type ClusterFlags, clusterOptions, connectAsServer } from '../cluster-flags.js'
import { withOptions } from '../flags.js'
import { runServer } from '../run-server.js'
import { clusterServerOptions, withObservingOptions, type ObservingFlags } from '../serving-flags.js'

const DESCRIPTION = "report who uses which spec, from the stock server's logs; it serves no configs"

function observe(flags: ObservingFlags & ClusterFlags): Promise<void> {
  return runServer(flags, async (log) => {
    const api = await connectAsServer(flags)
    return { api, source: await openCluster(api, undefined, log) }
  })
}

export function observeCommand(): Command {
  const command = withOptions(new Command('observe').description(DESCRIPTION), [
    ...clusterOptions(),
    ...clusterServerOptions(),
  ])
  return withObservingOptions(command).action(observe)
}

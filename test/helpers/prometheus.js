import { directory, file } from './files.js'
import { freePort, launch } from './processes.js'
import { program } from './programs.js'
import { request } from './server.js'

/** A real Prometheus that scrapes one port four times a second. Returns a function that calls its API. */
export async function startPrometheus(t, metricsPort, ruleFiles = [], scraping = {}) {
  const host = `127.0.0.1:${await freePort()}`
  const config = file('prometheus.yaml', {
    global: { scrape_interval: '250ms', evaluation_interval: '250ms' },
    rule_files: ruleFiles,
    scrape_configs: [
      { job_name: 'any-name', static_configs: [{ targets: [`127.0.0.1:${metricsPort}`] }], ...scraping },
    ],
  })
  const prometheus = launch(program('prometheus'), [
    `--config.file=${config}`,
    `--storage.tsdb.path=${directory()}`,
    `--web.listen-address=${host}`,
    // Otherwise it takes five seconds to learn of its target.
    '--scrape.discovery-reload-interval=100ms',
  ])
  t.teardown(() => prometheus.stop('SIGKILL'))
  return async (path) => (await request(`http://${host}/api/v1/${path}`)).json.data
}

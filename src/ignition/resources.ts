import type { Resource } from '../../schemas/ignition-shared.js'
import { RESOURCES } from './features.js'
import { visitSections } from './sections.js'

/** Everything in a config that has a `source`: file contents, key files, child configs and certificate authorities. */
export function resourcesOf(config: object): Resource[] {
  const resources: Resource[] = []
  visitSections(config, (section, field) => {
    if (RESOURCES.includes(field)) resources.push(section)
  })
  return resources
}

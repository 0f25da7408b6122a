import { unitPath } from './paths.js'

interface Named {
  name: string
  contents?: string
}

export interface UnitFile {
  path: string
  contents: string
  /** The unit or drop-in. */
  holder: Named
}

/** The files of units and drop-ins that have contents, in the order that Ignition writes them. */
export function unitFilesOf(directory: string, units: (Named & { dropins?: Named[] })[] = []): UnitFile[] {
  const files: UnitFile[] = []
  const add = (path: string, holder: Named): void => {
    if (holder.contents) files.push({ path, contents: holder.contents, holder })
  }
  for (const unit of units) {
    for (const dropin of unit.dropins ?? []) add(unitPath(directory, unit.name, dropin.name), dropin)
    add(unitPath(directory, unit.name), unit)
  }
  return files
}

// The rules for disks, filesystems and mounts. docs/disks.md explains them, and test/vm/ boots them.
// A rule may make a file or unit depend only on mounts, directories and links at or above its path: the answers for
// hosts share all other files (src/render/hosts/shared-bytes.ts).
export { readDisks, type ModelDisk } from './model.js'
export { mountsGoingDown, type MountsGoingDown } from './mounts-down.js'
export { mountsGoingUp, type MountsGoingUp } from './mounts-up.js'
export { writeDisks } from './partitions.js'

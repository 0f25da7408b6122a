// The rules for disks, filesystems and mounts. docs/disks.md explains them, and test/vm/ boots them.
export { readDisks, type ModelDisk } from './model.js'
export { mountsGoingDown, type MountsGoingDown } from './mounts-down.js'
export { mountsGoingUp, type MountsGoingUp } from './mounts-up.js'
export { writeDisks } from './partitions.js'

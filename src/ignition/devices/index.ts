export { readDisks, writeDisks, type ModelDisk } from './partitions.js'
export { mountsGoingDown, mountsGoingUp, type MountsGoingDown, type MountsGoingUp } from './mounts.js'

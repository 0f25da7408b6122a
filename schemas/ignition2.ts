import * as z from 'zod'
import {
  account,
  entry,
  fetchSettings,
  flag,
  group,
  integer,
  key,
  link,
  list,
  partition,
  raid,
  reference,
  resource,
  section,
  text,
  texts,
  unit,
  unitFile,
  user,
  volume,
  type Item,
} from './ignition-shared.js'

const placed = { filesystem: key, ...entry }

/** Ignition config spec 2.4, which holds every older spec 2. */
export const config2 = z.strictObject({
  ignition: z.strictObject({
    version: z.string(),
    config: section({ append: list(reference), replace: reference.optional() }),
    security: section({ tls: section({ certificateAuthorities: list(reference) }) }),
    ...fetchSettings,
  }),
  passwd: section({
    users: list(z.strictObject({ ...user, create: section(account) })),
    groups: list(z.strictObject(group)),
  }),
  storage: section({
    disks: list(
      z.strictObject({
        device: key,
        wipeTable: flag,
        partitions: list(z.strictObject({ ...partition, size: integer, start: integer })),
      }),
    ),
    raid: list(raid),
    filesystems: list(
      z.strictObject({
        name: text,
        path: text,
        mount: section({ ...volume, create: section({ force: flag, options: texts }) }),
      }),
    ),
    directories: list(z.strictObject({ ...placed, mode: integer })),
    files: list(z.strictObject({ ...placed, mode: integer, append: flag, contents: resource.optional() })),
    links: list(z.strictObject({ ...placed, ...link })),
  }),
  systemd: section({ units: list(z.strictObject({ ...unit, enable: flag })) }),
  networkd: section({ units: list(z.strictObject(unitFile)) }),
})

export type Config2 = z.infer<typeof config2>
export type Storage2 = NonNullable<Config2['storage']>
export type Disk2 = Item<Storage2['disks']>
export type Filesystem2 = Item<Storage2['filesystems']>
export type Directory2 = Item<Storage2['directories']>
export type File2 = Item<Storage2['files']>
export type Link2 = Item<Storage2['links']>
export type Entry2 = Directory2 | File2 | Link2
export type Unit2 = Item<NonNullable<Config2['systemd']>['units']>
export type User2 = Item<NonNullable<Config2['passwd']>['users']>
export type Group2 = Item<NonNullable<Config2['passwd']>['groups']>

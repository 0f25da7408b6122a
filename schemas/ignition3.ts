import * as z from 'zod'
import {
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
  resource,
  section,
  text,
  texts,
  unit,
  user,
  volume,
  type Item,
} from './ignition-shared.js'

const luks = z.strictObject({
  name: key,
  device: text,
  keyFile: resource.optional(),
  label: text,
  uuid: text,
  options: texts,
  discard: flag,
  openOptions: texts,
  wipeVolume: flag,
  clevis: section({
    tang: list(z.strictObject({ url: key, thumbprint: text, advertisement: text })),
    tpm2: flag,
    threshold: integer,
    custom: section({ pin: text, config: text, needsNetwork: flag }),
  }),
  cex: section({ enabled: flag }),
})

/** The newest Ignition config spec 3. It holds every older spec 3. */
export const config3 = z.strictObject({
  ignition: z.strictObject({
    version: z.string(),
    config: section({ merge: list(resource), replace: resource.optional() }),
    security: section({ tls: section({ certificateAuthorities: list(resource) }) }),
    ...fetchSettings,
  }),
  kernelArguments: section({ shouldExist: texts, shouldNotExist: texts }),
  passwd: section({
    users: list(z.strictObject({ ...user, shouldExist: flag })),
    groups: list(z.strictObject({ ...group, shouldExist: flag })),
  }),
  storage: section({
    disks: list(
      z.strictObject({
        device: key,
        wipeTable: flag,
        partitions: list(z.strictObject({ ...partition, resize: flag })),
      }),
    ),
    raid: list(raid),
    luks: list(luks),
    filesystems: list(z.strictObject({ ...volume, path: text, mountOptions: texts })),
    directories: list(z.strictObject({ ...entry, mode: integer })),
    files: list(z.strictObject({ ...entry, mode: integer, contents: resource.optional(), append: list(resource) })),
    links: list(z.strictObject({ ...entry, ...link })),
  }),
  systemd: section({ units: list(z.strictObject(unit)) }),
})

export type Config3 = z.infer<typeof config3>
export type Storage3 = NonNullable<Config3['storage']>
export type Luks = z.infer<typeof luks>
export type Disk3 = Item<Storage3['disks']>
export type Filesystem3 = Item<Storage3['filesystems']>
export type Directory3 = Item<Storage3['directories']>
export type File3 = Item<Storage3['files']>
export type Link3 = Item<Storage3['links']>
export type Unit3 = Item<NonNullable<Config3['systemd']>['units']>
export type User3 = Item<NonNullable<Config3['passwd']>['users']>

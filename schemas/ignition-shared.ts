import * as z from 'zod'

// Shapes only. src/ignition/features.ts says which spec has which field, and src/ignition/validate/ what is valid.

/** Ignition reads a missing name or path as empty, which validation then rejects. */
export const key = z.string().default('')
export const text = z.string().optional()
export const flag = z.boolean().optional()
export const integer = z.int().optional()
export const list = <Item extends z.ZodType>(item: Item): z.ZodOptional<z.ZodArray<Item>> => z.array(item).optional()
export const texts = list(z.string())
export const section = <Shape extends z.ZodRawShape>(shape: Shape): z.ZodOptional<z.ZodObject<Shape, z.core.$strict>> =>
  z.strictObject(shape).optional()

export const reference = z.strictObject({
  source: text,
  httpHeaders: list(z.strictObject({ name: key, value: text })),
  verification: section({ hash: text }),
})
export const resource = reference.extend({ compression: text })

export const fetchSettings = {
  timeouts: section({ httpResponseHeaders: integer, httpTotal: integer }),
  proxy: section({ httpProxy: text, httpsProxy: text, noProxy: texts }),
}

const owner = section({ id: integer, name: text })
/** What files, directories and links have in common. */
export const entry = { path: key, overwrite: flag, user: owner, group: owner }
export const link = { target: text, hard: flag }

export const partition = {
  label: text,
  number: integer,
  sizeMiB: integer,
  startMiB: integer,
  typeGuid: text,
  guid: text,
  wipePartitionEntry: flag,
  shouldExist: flag,
}
export const raid = z.strictObject({ name: key, level: text, devices: texts, spares: integer, options: texts })
export const volume = { device: key, format: text, wipeFilesystem: flag, label: text, uuid: text, options: texts }

export const unitFile = { name: key, contents: text, dropins: list(z.strictObject({ name: key, contents: text })) }
export const unit = { ...unitFile, enabled: flag, mask: flag }

export const account = {
  uid: integer,
  gecos: text,
  homeDir: text,
  noCreateHome: flag,
  primaryGroup: text,
  groups: texts,
  noUserGroup: flag,
  noLogInit: flag,
  shell: text,
  system: flag,
}
export const user = { name: key, passwordHash: text, sshAuthorizedKeys: texts, ...account }
export const group = { name: key, gid: integer, passwordHash: text, system: flag }

export type Resource = z.infer<typeof resource>
export type Owner = z.infer<typeof owner>
export type Item<List extends unknown[] | undefined> = NonNullable<List>[number]

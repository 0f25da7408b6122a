import { isObject } from '../core/json.js'

export type FieldValue = string | number | boolean | string[]

/** Settings by their dotted names, such as `clevis.tang.0.url`, without those that have their default value. */
export type Fields = Map<string, FieldValue>

/** Lists whose order has no effect. */
const SETS = ['sshAuthorizedKeys', 'groups', 'noProxy', 'extensions', 'shouldNotExist', 'createdAfter']
const KERNEL_ARGUMENT_LISTS = ['kernelArguments', 'shouldExist']
/** For these, false does something that leaving them out does not. */
const FALSE_HAS_AN_EFFECT = ['enabled', 'mask', 'shouldExist']
/** An empty password hash differs from none, and so does an empty label. */
const EMPTY_HAS_AN_EFFECT = ['passwordHash', 'label']

/** The kernel pairs these by their order, so they are sorted as if they were one argument. */
const HUGE_PAGE_ARGUMENTS = ['default_hugepagesz', 'hugepagesz', 'hugepages']
/** What follows it goes to init. */
const END_OF_KERNEL_ARGUMENTS = '--'
const ONE_KERNEL_ARGUMENT = /(?:[^\s"]|"[^"]*"?)+/g

function sortKeyOf(argument: string): string {
  const [name = ''] = argument.split('=')
  return HUGE_PAGE_ARGUMENTS.includes(name) ? 'hugepages' : name
}

/** Values of one argument keep their order, since the kernel takes the last `console=`, for example. */
function comparableKernelArguments(entries: string[]): string[] {
  const all = entries.flatMap((entry) => entry.match(ONE_KERNEL_ARGUMENT) ?? [])
  if (all.includes(END_OF_KERNEL_ARGUMENTS)) return all
  return all.toSorted((a, b) => sortKeyOf(a).localeCompare(sortKeyOf(b), 'en'))
}

function inComparableOrder(key: string, list: string[]): string[] {
  if (SETS.includes(key)) return [...new Set(list)].toSorted()
  return KERNEL_ARGUMENT_LISTS.includes(key) ? comparableKernelArguments(list) : list
}

function isDefault(key: string, value: unknown): boolean {
  if (value === false) return !FALSE_HAS_AN_EFFECT.includes(key)
  if (value === '') return !EMPTY_HAS_AN_EFFECT.includes(key)
  return value === undefined || value === null || (Array.isArray(value) && value.length === 0)
}

const isTextList = (value: unknown): value is string[] =>
  Array.isArray(value) && value.every((entry) => typeof entry === 'string')

function* flattened(settings: object, prefix: string): Generator<[string, FieldValue]> {
  for (const [key, value] of Object.entries(settings)) {
    if (isDefault(key, value)) continue
    if (isTextList(value)) yield [prefix + key, inComparableOrder(key, value)]
    else if (isObject(value) || Array.isArray(value)) yield* flattened(value, `${prefix}${key}.`)
    else yield [prefix + key, value as FieldValue]
  }
}

export const dottedFields = (settings: object): Fields => new Map(flattened(settings, ''))

/** The operator writes out empty fields that a manifest leaves out. */
export function withoutEmptyFields(value: unknown): unknown {
  if (Array.isArray(value)) return value.length > 0 ? value.map(withoutEmptyFields) : undefined
  if (!isObject(value)) return value === '' ? undefined : value
  const fields = Object.entries(value).map(([key, field]) => [key, withoutEmptyFields(field)])
  const filled = fields.filter(([, field]) => field !== undefined)
  return filled.length > 0 ? Object.fromEntries(filled) : undefined
}

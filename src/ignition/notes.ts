import { finding, type Finding, type Place } from '../core/finding.js'
import { some } from '../core/wording.js'
import { groupBy } from './config.js'

/** A translation that is exact only on some disks. */
export interface Note {
  place: Place
  message: string
  remedy?: string
  /** The unit, path or partition that the note is about. */
  subject: string | undefined
}

/** The innermost place that holds both. */
function sharedPlace(a: Place, b: Place): Place {
  if (a.file !== b.file) return { path: [] }
  if (a.object !== b.object) return { file: a.file, path: [] }
  const parting = a.path.findIndex((key, index) => key !== b.path[index])
  return parting < 0 ? a : { ...a, path: a.path.slice(0, parting) }
}

function fold(message: string, notes: Note[]): Finding {
  const place = notes.map((note) => note.place).reduce(sharedPlace)
  const remedy = notes[0]?.remedy
  const subjects = [...new Set(notes.flatMap(({ subject }) => subject ?? []))]
  if (subjects.length === 0) return finding('note', 'depends-on-image', message, place, remedy)
  return { ...finding('note', 'depends-on-image', `${some(subjects)}: ${message}`, place, remedy), subjects }
}

/** One finding for each kind of note, which names all that it is about. */
export function foldNotes(notes: Note[]): Finding[] {
  const kinds = groupBy(notes, ({ message }) => message)
  return [...kinds].map(([message, ofKind]) => fold(message, ofKind))
}

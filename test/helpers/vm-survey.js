// Turns what test/vm/guest/survey.sh prints into a machine: an object of subjects, such as "vda1:/old", and facts.

const STAT = /^entry (?<mode>\S+) (?<owner>\S+) (?<links>\d+) .*?(?<target> -> .*)?$/
const UUID_FACT = /UUID=(\S+)/
const RELATIVE_PATH = /:\.\/?/
// Ignition's own records, and the lock and backup files of usermod.
const BOOKKEEPING = /^root:\/(var\/log|etc\/(\.ignition-result\.json|\.pwd\.lock|\w+-)$)/
const GUID_FROM_SETUP = '01d01d01'

/** A link count matters only for a file, where it shows a hard link. */
function shortenStat(fact) {
  const { mode, owner, links, target = '' } = STAT.exec(fact)?.groups ?? {}
  if (!mode) return fact
  const isHardLinked = mode.startsWith('-') && Number(links) > 1
  return `${mode} ${owner}${isHardLinked ? ` links=${links}` : ''}${target}`
}

function hideRandomId(fact, job) {
  const chosen = JSON.stringify([job.config, job.setup]).toLowerCase()
  const wasChosen = (id) => id.startsWith(GUID_FROM_SETUP) || chosen.includes(id.toLowerCase())
  return fact.replace(UUID_FACT, (whole, id) => (wasChosen(id) ? whole : 'UUID=random'))
}

function factsBySubject(lines, job) {
  const facts = new Map()
  for (const line of lines.filter((text) => text.includes('|'))) {
    const separator = line.indexOf('|')
    const subject = line.slice(0, separator).replace(RELATIVE_PATH, ':/')
    const fact = hideRandomId(shortenStat(line.slice(separator + 1)), job)
    facts.set(subject, facts.has(subject) ? `${facts.get(subject)}; ${fact}` : fact)
  }
  return facts
}

/** Of the root filesystem, the machine holds only what differs from the image. */
export function readSurvey(lines, imageLines, job) {
  const facts = factsBySubject(lines, job)
  if (facts.has('@broken')) throw new Error(`${facts.get('@broken')}, in: ${job.setup}`)
  const reason = facts.get('@reason')
  facts.delete('@reason')

  for (const [subject, fact] of factsBySubject(imageLines, job)) {
    if (!facts.has(subject)) facts.set(subject, 'removed')
    else if (facts.get(subject) === fact) facts.delete(subject)
  }
  const subjects = [...facts.keys()].filter((subject) => !BOOKKEEPING.test(subject))
  subjects.sort((a, b) => a.localeCompare(b, 'en'))
  return { machine: Object.fromEntries(subjects.map((subject) => [subject, facts.get(subject)])), reason }
}

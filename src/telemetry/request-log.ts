// What the log lines of our own requests share with those of requests that are read from another server's log.

export interface Client {
  address: string
  agent: string
}

export const SPEC_2_MESSAGE = 'Ignition spec 2 requested'

const LONGEST_TEXT = 256

/** Clients choose their agent and what they ask for, so only so much of it is kept. */
export const clipped = (text: string): string => text.slice(0, LONGEST_TEXT)

/** Since when, and why, a source has not been able to follow its inputs. */
export interface Outage {
  since: number
  cause: string
}

export const earliestOutage = (outages: (Outage | undefined)[]): Outage | undefined =>
  outages.filter((outage) => outage !== undefined).sort((a, b) => a.since - b.since)[0]

/** Since when, and why, a source has not been able to follow its inputs. */
export interface Outage {
  since: number
  cause: string
}

/** The Ignition config specs that can be written and served, oldest first. */
export const SPECS = ['2.2.0', '2.3.0', '2.4.0', '3.0.0', '3.1.0', '3.2.0', '3.3.0', '3.4.0', '3.5.0', '3.6.0'] as const
export const READABLE_SPECS = ['2.0.0', '2.1.0', ...SPECS] as const

export type Spec = (typeof SPECS)[number]
export type ReadableSpec = (typeof READABLE_SPECS)[number]

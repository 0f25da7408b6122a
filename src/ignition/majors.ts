import type { Resource } from '../../schemas/ignition-shared.js'
import { isConfig2, type Config } from './config.js'
import { append2, merge3 } from './merge.js'
import type { Model, Steps } from './model.js'
import { modelOf, stepsOf } from './normalize.js'

/** How one major spec holds and joins child configs. `Form` is what the translator makes of its configs. */
export interface Major<Form extends Model | Steps> {
  /** Undefined for a config of the other major. */
  normalize: (config: Config) => Form | undefined
  childrenOf: (config: Form) => Resource[]
  withChildren: (config: Form, children: Resource[], replace?: Resource) => Form
  /** Nothing but the `ignition` section. */
  fetchSettingsOf: (config: Form) => Form
  join: (parent: Form, child: Form) => Form
}

export const SPEC_2: Major<Steps> = {
  normalize: (config) => (isConfig2(config) ? stepsOf(config) : undefined),
  childrenOf: ({ ignition }) => ignition.config?.append ?? [],
  withChildren: (steps, append, replace) => ({
    ...steps,
    ignition: { ...steps.ignition, config: { append, replace } },
  }),
  fetchSettingsOf: ({ ignition }) => ({ ignition }),
  join: append2,
}

export const SPEC_3: Major<Model> = {
  normalize: (config) => (isConfig2(config) ? undefined : modelOf(config)),
  childrenOf: ({ ignition }) => ignition.config?.merge ?? [],
  withChildren: (model, merge, replace) => ({ ...model, ignition: { ...model.ignition, config: { merge, replace } } }),
  fetchSettingsOf: ({ ignition }) => ({ ignition }),
  join: merge3,
}

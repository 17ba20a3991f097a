// The host's models, for a choice among them.

import { useEffect, useState } from 'react'
import { type Context, type ModelGroup, modelsOf } from './dsh.ts'
import type { Translate } from './locale/index.ts'
import { describe } from './request.ts'

export function useModels(ctx: Context) {
  const [state, setState] = useState<{ groups: ModelGroup[]; problem?: string }>({ groups: [] })
  useEffect(() => {
    modelsOf(ctx).then(
      (groups) => setState({ groups }),
      (error) => setState({ groups: [], problem: describe(error) }),
    )
  }, [ctx])
  return state
}

interface Props {
  groups: ModelGroup[]
  optionOf(route: { provider: string; model: string }): string
}

export const ModelOptions = ({ groups, optionOf }: Props) =>
  groups.map(({ id, name, models }) => (
    <optgroup key={id} label={name ?? id}>
      {models.map((model) => (
        <option key={model.id} value={optionOf({ provider: id, model: model.id })}>
          {model.name ?? model.id}
        </option>
      ))}
    </optgroup>
  ))

/** The pauses that another model may get past. */
export const OF_A_MODEL = ['account', 'route', 'retry_after', 'outage', 'failing_alike']

interface ChoiceProps {
  ctx: Context
  t: Translate
  model: string
  onChange(model: string): void
}

export function ModelChoice({ ctx, t, model, onChange }: ChoiceProps) {
  const { groups } = useModels(ctx)
  return (
    <select aria-label={t('model')} value={model} onChange={(event) => onChange(event.target.value)}>
      <option value="">{t('sameModel')}</option>
      <ModelOptions groups={groups} optionOf={({ provider, model }) => `${provider}/${model}`} />
    </select>
  )
}

// A closed run with work left: why it stopped, what to do about that, and what Resume will spend.

import { type FormEvent, useState } from 'react'
import { type Changes, readAmount } from '../../generated/core.js'
import type { Context } from '../dsh.ts'
import { amount, explain, nameOf } from '../format.ts'
import { Icon } from '../icons.tsx'
import { isKey } from '../locale/index.ts'
import { ModelChoice, OF_A_MODEL } from '../models.tsx'
import { Button } from '../parts.tsx'
import { countOf, useCard } from './model.ts'

/** The tool takes this for no budget at all. */
const NO_BUDGET = Number.MAX_SAFE_INTEGER

export function Stop({ ctx }: { ctx: Context }) {
  const { t, summary, send } = useCard()
  const { reason, status, resumption } = summary
  const [model, setModel] = useState('')
  const [typed, setTyped] = useState<string>()
  const kind = reason ? nameOf(reason[0]) : status
  const asked = typed === undefined ? resumption.asked : typed.trim() === '' ? NO_BUDGET : readAmount(typed)
  const isWrong = typed !== undefined && !asked
  const resume = (event: FormEvent) => {
    event.preventDefault()
    const changes: Changes = { model: model || undefined, budget_tokens: typed === undefined ? undefined : asked }
    if (!isWrong) send({ resumeWith: changes })
  }

  const tone = reason && kind !== 'sample' ? 'warn' : 'info'
  const [why, next] = [`why.${kind}`, `next.${kind}`]
  const left = summary.cells.length - countOf(summary, 'completed')
  const limit = Math.min(asked ?? NO_BUDGET, resumption.cap ?? NO_BUDGET)
  const outlook = [
    left > 0 ? t('resumeRuns', { count: left }) : summary.lacksSynthesis && t('resumeMerges'),
    !summary.projection && resumption.needed && t('resumeNeeds', { tokens: amount(resumption.needed) }),
    limit < NO_BUDGET
      ? t(limit === resumption.cap ? 'resumeCapped' : 'resumeSpends', { tokens: amount(limit) })
      : kind === 'budget' && t('resumeUnlimited'),
  ]
  return (
    <form className="swarm-notice swarm-stop" data-tone={tone} onSubmit={resume}>
      <Icon name={tone} />
      <p>
        <span>{reason ? explain(t, reason) : isKey(why) && t(why)}</span>
        {isKey(next) && <strong>{t(next)}</strong>}
        <span>{isWrong ? t('notANumber') : outlook.filter(Boolean).join(' ')}</span>
      </p>
      <div className="swarm-stop-controls">
        {OF_A_MODEL.includes(kind) && <ModelChoice ctx={ctx} t={t} model={model} onChange={setModel} />}
        {kind === 'budget' && (
          <input
            aria-label={t('resumeBudget')}
            title={t('resumeBudget')}
            aria-invalid={isWrong}
            placeholder={t('noBudget')}
            value={typed ?? resumption.asked ?? ''}
            onChange={(event) => setTyped(event.target.value)}
          />
        )}
        <Button icon="play" type="submit" label={t('resume')} />
      </div>
    </form>
  )
}

import { amount, duration, explain, money } from '../format.ts'
import { Notice } from '../parts.tsx'
import { UndoRun } from './diff.tsx'
import { useCard } from './model.ts'

export function Notices({ problem, refusal }: { problem?: string; refusal?: string }) {
  const { t, summary, choices } = useCard()
  const { projection } = summary
  return (
    <>
      {refusal && (
        <Notice tone="failed" isAlert>
          {refusal}
        </Notice>
      )}
      {problem && (
        <Notice tone="warn" isAlert>
          {t('reconnecting')}
        </Notice>
      )}
      {summary.reason && <Notice tone="warn">{explain(t, summary.reason)}</Notice>}
      {choices.savedJob && (
        <Notice tone="info" isAlert>
          {t('savedJob', { file: choices.savedJob.file })} <code>{choices.savedJob.command}</code>
        </Notice>
      )}
      {projection && (
        <Notice tone="info">
          {t('projection', {
            rest: projection.rest,
            cost: projection.cost ? ` (≈ ${money(projection.cost)})` : '',
            tokens: amount(projection.tokens),
            thinking: projection.thinking,
          })}
        </Notice>
      )}
      {summary.isElsewhere && <Notice tone="info">{t('elsewhere')}</Notice>}
      {!choices.isFolded && <Details />}
    </>
  )
}

function Details() {
  const { t, summary, row, send, choose } = useCard()
  const { overlaps, failed } = summary
  const example = failed.length > 0 ? row(failed[0]) : undefined
  const retry = { label: t('retryFailed'), run: () => send({ retry: failed }) }
  return (
    <>
      {summary.bounds.map(({ route, kind, value }) => (
        <Notice key={route} tone="waiting">
          {t(`bound.${kind}`, { value, time: duration(t, value) })} <small>{route}</small>
        </Notice>
      ))}
      {summary.notes.map((note) => (
        <Notice key={note} tone="info">
          {note}
        </Notice>
      ))}
      {summary.notApplied > 0 && <Notice tone="warn">{t('notApplied', { count: summary.notApplied })}</Notice>}
      {summary.leftOut.length > 0 && (
        <Notice tone="warn">
          <b>{t('leftOut')}</b> <small>{summary.leftOut.slice(0, 20).join(', ')}</small>
        </Notice>
      )}
      <UndoRun />
      {overlaps.length > 0 && (
        <Notice tone="warn" action={{ label: t('showRows'), run: () => choose({ states: 0, text: overlaps[0][0] }) }}>
          <b>{t('overlaps')}</b> <small>{overlaps.map(([path, workers]) => `${path} (${workers})`).join(', ')}</small>
        </Notice>
      )}
      {example && (
        <Notice tone="failed" action={summary.isElsewhere ? undefined : retry}>
          <b>{t('failedCount', { count: failed.length })}</b>{' '}
          <small>
            {example.item}: {example.cause && explain(t, example.cause)}
          </small>
        </Notice>
      )}
    </>
  )
}

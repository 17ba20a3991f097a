import type { Context } from '../dsh.ts'
import { amount, duration, explain, money } from '../format.ts'
import { Notice } from '../parts.tsx'
import { UndoRun } from './diff.tsx'
import { Downloads, OutputFile } from './downloads.tsx'
import { isLive, NOT_APPLIED, useCard } from './model.ts'
import { Stop } from './stop.tsx'

export function Notices({ ctx, problem, refusal }: { ctx: Context; problem?: string; refusal?: string }) {
  const { t, summary, choices } = useCard()
  const { projection } = summary
  return (
    <>
      {choices.showsDownloads && <Downloads />}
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
      {summary.canResume && <Stop ctx={ctx} />}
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
  const { t, summary, row, send, choose, matching } = useCard()
  const { overlaps, failed } = summary
  const example = failed.length > 0 ? row(failed[0]) : undefined
  const retry = { label: t('retryFailed'), run: () => send({ retry: failed }) }
  const showUnapplied = () =>
    choose({ states: NOT_APPLIED, text: '', expanded: [...matching(NOT_APPLIED).slice(0, 1)] })
  return (
    <>
      {summary.bounds.map(({ route, kind, value }) => (
        <Notice key={route} tone="waiting">
          {t(`bound.${kind}`, { value, time: duration(t, value) })} <small>{route}</small>
        </Notice>
      ))}
      <OutputFile isLive={isLive(summary)} />
      {summary.notApplied > 0 && (
        <Notice tone="warn" action={{ label: t('showRows'), run: showUnapplied }}>
          {t('notApplied', { count: summary.notApplied })} <small>{t('next.notApplied')}</small>
        </Notice>
      )}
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
            {example.index === summary.synthesis ? t('synthesis') : example.item}:{' '}
            {example.cause && explain(t, example.cause)}
          </small>
        </Notice>
      )}
    </>
  )
}

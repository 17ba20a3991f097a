import { amount, duration, money } from '../format.ts'
import { Button, Heading, IconButton } from '../parts.tsx'
import { countOf, isLive, STATES, useCard } from './model.ts'

export function Top({ isFull = false }) {
  const { t, summary, choices } = useCard()
  const { status, counts, cells } = summary
  const [total, completed, failed] = [cells.length, countOf(summary, 'completed'), countOf(summary, 'failed')]
  const spoken = STATES.flatMap((state, at) => (counts[at] > 0 ? [`${t(state)} ${counts[at]}`] : [])).join(', ')
  return (
    <>
      <Heading title={summary.description} actions={<Actions isFull={isFull} />}>
        {/* Only the status and the failures are announced, or a screen reader would never fall silent. */}
        <span role="status">
          <b className="swarm-run-status">{t(`runStatus.${status}`)}</b>
          {failed > 0 && <span className="swarm-unseen">{t('failedCount', { count: failed })}</span>}
        </span>
        <span>{t('progress', { completed, total })}</span>
        {summary.isSuperseded && choices.isFolded && <span>{t('superseded')}</span>}
      </Heading>
      <div
        className="swarm-bar"
        role="progressbar"
        aria-label={t('progress', { completed, total })}
        aria-valuemax={total}
        aria-valuenow={completed + failed + countOf(summary, 'aborted')}
        aria-valuetext={spoken}
      >
        {STATES.map(
          (state, at) => counts[at] > 0 && <i key={state} data-state={state} style={{ flexGrow: counts[at] }} />,
        )}
      </div>
    </>
  )
}

function Actions({ isFull }: { isFull: boolean }) {
  const { t, summary, send, saveJob, choices, choose } = useCard()
  const isSuspended = summary.status === 'suspended'
  const isOurs = isLive(summary) && !summary.isElsewhere
  return (
    <>
      {isOurs && (
        <Button
          icon={isSuspended ? 'play' : 'pause'}
          label={t(isSuspended ? 'resume' : 'pause')}
          onClick={() => send(isSuspended ? 'unsuspend' : 'suspend')}
        />
      )}
      {isOurs && <IconButton icon="stop" label={t('cancel')} onClick={() => send('cancel')} />}
      {!isLive(summary) && <IconButton icon="save" label={t('saveJob')} onClick={saveJob} />}
      <IconButton
        icon="download"
        label={t('download')}
        aria-expanded={Boolean(choices.showsDownloads)}
        onClick={() => choose({ showsDownloads: !choices.showsDownloads })}
      />
      {isFull ? (
        <IconButton icon="close" label={t('close')} onClick={() => choose({ isFull: false })} />
      ) : (
        <>
          <IconButton icon="enlarge" label={t('enlarge')} onClick={() => choose({ isFull: true, isFolded: false })} />
          <IconButton
            icon="chevron"
            label={t('details')}
            aria-expanded={!choices.isFolded}
            onClick={() => choose({ isFolded: !choices.isFolded })}
          />
        </>
      )}
    </>
  )
}

export function Figures() {
  const { t, summary } = useCard()
  const { usage, remaining, budget, cost, spent } = summary
  const tokens = amount(usage.input + usage.output)
  // A budget is for one call, so after a resume it is set against what that call has spent.
  const isResumed = spent < usage.input + usage.output
  const ofBudget = budget && `${amount(spent)} / ${amount(budget)}`
  const figures = [
    [t('elapsed'), duration(t, summary.elapsed)],
    isLive(summary)
      ? [t('remaining'), remaining == null ? '–' : `≈ ${duration(t, Math.max(remaining, 1000))}`]
      : [t('output'), amount(usage.output)],
    [t('tokens'), ofBudget && !isResumed ? ofBudget : tokens, t('usage', { ...usage })],
    ofBudget && isResumed
      ? [t('sinceResume'), ofBudget]
      : [t('cached'), usage.input > 0 ? `${Math.round((100 * usage.cached) / usage.input)}%` : '–'],
    ...(cost ? [[t('cost'), `≈ ${money(cost)}`, t('costHint')]] : []),
  ]
  return (
    <dl className="swarm-figures">
      {figures.map(([name, value, hint]) => (
        <div key={name} title={hint}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  )
}

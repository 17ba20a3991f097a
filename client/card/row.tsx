import type { RowView } from '../../generated/core.js'
import { amount, duration, explain } from '../format.ts'
import { Icon } from '../icons.tsx'
import { isKey, type Translate } from '../locale/index.ts'
import { IconButton } from '../parts.tsx'
import { Expansion } from './expansion.tsx'
import { useCard } from './model.ts'

function subtitle(t: Translate, { state, doing, cause, preview }: RowView) {
  if (cause) return explain(t, cause)
  if (doing && typeof doing === 'object') return `${doing.tool.name} ${doing.tool.subject}`
  const key = `doing.${doing}`
  if (isKey(key)) return t(key)
  return state === 'completed' ? preview : t(state)
}

export function Row({ index }: { index: number }) {
  const { t, choices, choose, row: rowAt } = useCard()
  const row = rowAt(index)
  const { item, state, usage } = row
  const isExpanded = choices.expanded.includes(index)
  const toggle = () =>
    choose({ expanded: isExpanded ? choices.expanded.filter((it) => it !== index) : [...choices.expanded, index] })
  const tokens = usage.input + usage.output
  return (
    <div className="swarm-row" data-state={state} data-task={index}>
      <button type="button" className="swarm-line" aria-expanded={isExpanded} onClick={toggle}>
        <Icon name={state} />
        <span className="swarm-item" title={item}>
          {item}
        </span>
        <span className="swarm-unseen">{t(state)}</span>
        {choices.isTimeline ? (
          <Timeline row={row} />
        ) : (
          <>
            <span className="swarm-cost">
              {row.time > 0 && <span>{duration(t, row.time)}</span>}
              {tokens > 0 && <span>{t('tokenCount', { count: amount(tokens) })}</span>}
            </span>
            <span className="swarm-subtitle">{isExpanded && !row.doing ? t(state) : subtitle(t, row)}</span>
            <span className="swarm-model">{row.model}</span>
          </>
        )}
      </button>
      {!choices.isTimeline && <Control row={row} />}
      {isExpanded && <Expansion row={row} />}
    </div>
  )
}

function Control({ row: { index, item, state } }: { row: RowView }) {
  const { t, order, summary } = useCard()
  if (state === 'completed' || summary.isElsewhere) return null
  return state === 'failed' || state === 'aborted' ? (
    <IconButton icon="retry" label={t('retryTask', { item })} onClick={() => order({ retry: [index] })} />
  ) : (
    <IconButton icon="stop" label={t('stopTask', { item })} onClick={() => order({ stopTask: index })} />
  )
}

function Timeline({ row: { timeline, time, waited } }: { row: RowView }) {
  const { t } = useCard()
  const label = `${t('worked')} ${duration(t, Math.max(time - waited, 0))}, ${t('waited')} ${duration(t, waited)}`
  return (
    <span className="swarm-track" role="img" aria-label={label} title={label}>
      {timeline.map(([state, start, length], at) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: stretches are only ever added
        <i key={at} data-state={state} style={{ left: `${start / 100}%`, width: `${length / 100}%` }} />
      ))}
    </span>
  )
}

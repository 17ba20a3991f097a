import type { RowView } from '../../generated/core.js'
import { amount, duration, explain } from '../format.ts'
import { Icon } from '../icons.tsx'
import { isKey, type Translate } from '../locale/index.ts'
import { IconButton } from '../parts.tsx'
import { Expansion } from './expansion.tsx'
import { Tags } from './files.tsx'
import { isLive, useCard } from './model.ts'
import { Cells } from './table.tsx'

function subtitle(t: Translate, { state, doing, cause, blocker, preview, cells }: RowView) {
  if (blocker) return t('blockedBy', { task: blocker })
  if (cause) return explain(t, cause)
  if (doing && typeof doing === 'object') return `${doing.tool.name} ${doing.tool.subject}`
  const key = `doing.${doing}`
  if (isKey(key)) return t(key)
  if (cells.length > 0) return cells.map((cell) => cell.join(': ')).join(' · ')
  return state === 'completed' ? preview : t(state)
}

export function Row({ index }: { index: number }) {
  const { t, choices, choose, row: rowAt, summary, view: listView } = useCard()
  const row = rowAt(index)
  const { state, usage } = row
  const isSynthesis = index === summary.synthesis
  const [item, view] = isSynthesis
    ? [t('synthesis'), 'list']
    : [row.element == null ? row.item : `${row.item} › ${row.element}`, listView]
  const isToggled = choices.expanded.includes(index)
  // A finished synthesis is what the run was for, so it starts open.
  const isExpanded = isToggled !== (isSynthesis && state === 'completed')
  const toggle = () =>
    choose({ expanded: isToggled ? choices.expanded.filter((it) => it !== index) : [...choices.expanded, index] })
  const tokens = usage.input + usage.output
  const said = (
    <span className="swarm-subtitle">
      <Tags row={row} />
      {isExpanded && !row.doing ? t(state) : subtitle(t, row)}
    </span>
  )
  return (
    <div className="swarm-row" data-state={state} data-task={index}>
      <button type="button" className="swarm-line" aria-expanded={isExpanded} onClick={toggle}>
        <Icon name={state} />
        <span className="swarm-item" title={item}>
          {item}
        </span>
        <span className="swarm-unseen">{t(state)}</span>
        {view === 'timeline' && <Timeline row={row} />}
        {view === 'table' && (row.cells.length > 0 ? <Cells row={row} /> : said)}
        {view === 'list' && (
          <>
            <span className="swarm-cost">
              {row.time > 0 && <span>{duration(t, row.time)}</span>}
              {tokens > 0 && <span>{t('tokenCount', { count: amount(tokens) })}</span>}
            </span>
            {said}
            <span className="swarm-model">{row.model}</span>
          </>
        )}
      </button>
      {view !== 'timeline' && <Control row={row} />}
      {isExpanded && <Expansion row={row} />}
    </div>
  )
}

function Control({ row: { index, item, state } }: { row: RowView }) {
  const { t, send, summary } = useCard()
  if (state === 'completed' || summary.isElsewhere || (state === 'queued' && !isLive(summary))) return null
  return state === 'failed' || state === 'aborted' ? (
    <IconButton icon="retry" label={t('retryTask', { item })} onClick={() => send({ retry: [index] })} />
  ) : (
    <IconButton icon="stop" label={t('stopTask', { item })} onClick={() => send({ stopTask: index })} />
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

// Structured answers, a column for each field.

import { type CSSProperties, type ReactNode, useMemo } from 'react'
import type { Column, RowView } from '../../generated/core.js'
import { bitOf, useCard } from './model.ts'

const [ITEM_WIDTH, EDGES, GAP] = [120, 84, 10]
/** The columns are fitted to this many answers. */
const MEASURED = 12

/** In pixels. A Chinese character has three bytes, and is about twice as wide as a letter. */
const widthOf = (text = '') => (text.length + new TextEncoder().encode(text).length) * 3.8

export function Table({ children }: { children: ReactNode }) {
  const { t, fields, matching, row } = useCard()
  // biome-ignore lint/correctness/useExhaustiveDependencies: the columns must not move with each answer
  const widths = useMemo(() => {
    const answers = [...matching(bitOf('completed')).slice(0, MEASURED)].map((index) => new Map(row(index).cells))
    const fitted = (field: string) => Math.min(Math.max(...answers.map((cells) => widthOf(cells.get(field)))), 200)
    return [ITEM_WIDTH, ...fields.map((field) => Math.max(widthOf(field) + 22, fitted(field), 60))]
  }, [fields])
  const style = {
    '--columns': widths.map((width) => `minmax(0, ${width}fr)`).join(' '),
    '--least': `${widths.reduce((sum, width) => sum + width + GAP, EDGES)}px`,
  }
  return (
    <div className="swarm-table" style={style as CSSProperties}>
      <div className="swarm-columns">
        <Header name={t('item')} column="item" />
        {fields.map((field) => (
          <Header key={field} name={field} column={{ field }} />
        ))}
      </div>
      {children}
    </div>
  )
}

/** Sorts up, then down, then not at all. */
function Header({ name, column }: { name: string; column: Column }) {
  const { t, choices, choose } = useCard()
  const own = JSON.stringify(choices.sort?.column) === JSON.stringify(column) ? choices.sort : undefined
  const sort = own?.isDescending ? undefined : { column, isDescending: Boolean(own) }
  return (
    <button
      type="button"
      title={t('sortBy', { name })}
      aria-pressed={Boolean(own)}
      onClick={() => choose({ sort, place: {}, isSteered: true })}
    >
      <span>{name}</span>
      {own && (own.isDescending ? ' ↓' : ' ↑')}
    </button>
  )
}

export function Cells({ row }: { row: RowView }) {
  const cells = new Map(row.cells)
  return useCard().fields.map((field) => (
    <span key={field} className="swarm-cell" title={`${field}: ${cells.get(field) ?? ''}`}>
      {cells.get(field)}
    </span>
  ))
}

// Structured answers, a column for each field.

import type { CSSProperties, ReactNode } from 'react'
import type { RowView } from '../../generated/core.js'
import { useCard } from './model.ts'

export function Table({ children }: { children: ReactNode }) {
  const { t, fields } = useCard()
  return (
    <div className="swarm-table" style={{ '--fields': fields.length } as CSSProperties}>
      <div className="swarm-columns">
        <span>{t('item')}</span>
        {fields.map((field) => (
          <span key={field}>{field}</span>
        ))}
      </div>
      {children}
    </div>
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

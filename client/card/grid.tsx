// Every task at a glance. One path per state, so ten thousand tasks are still six elements.

import { type MouseEvent, useEffect, useMemo, useRef, useState } from 'react'
import { STATES, useCard } from './model.ts'

const MOST_HEIGHT = 84
const [LARGEST, SMALLEST] = [18, 3]
/** Smaller cells join their like in bars. Thousands of round corners would take the browser long to paint. */
const DENSE_BELOW = 6

const MOST_CELLS = 10_000
/** Failed first, and completed last, as digits of `cells`. */
const BY_URGENCY = [...'134250']

/** One cell for every `step` tasks, in the most urgent state among them. */
function condensed(cells: string, step: number) {
  if (step <= 1) return cells
  const cell = (tasks: string) => BY_URGENCY.find((state) => tasks.includes(state))
  return Array.from({ length: Math.ceil(cells.length / step) }, (_, at) =>
    cell(cells.slice(at * step, (at + 1) * step)),
  ).join('')
}

export function Grid() {
  const { t, summary, choices, choose, row, matching } = useCard()
  const step = Math.ceil(summary.cells.length / MOST_CELLS)
  const cells = useMemo(() => condensed(summary.cells, step), [summary.cells, step])
  const frame = useRef<HTMLDivElement>(null)
  const [width, setWidth] = useState(0)
  const [hovered, setHovered] = useState<number>()
  useEffect(() => {
    const observer = new ResizeObserver(([entry]) => setWidth(entry.contentRect.width))
    if (frame.current) observer.observe(frame.current)
    return () => observer.disconnect()
  }, [])

  const fitting = Math.min(LARGEST, Math.max(SMALLEST, Math.sqrt((width * MOST_HEIGHT) / cells.length)))
  const columns = Math.max(1, Math.round(width / fitting))
  const lines = Math.ceil(cells.length / columns)
  const isDense = fitting < DENSE_BELOW
  const paths = useMemo(() => {
    const paths = STATES.map(() => '')
    for (let at = 0, length = 1; at < cells.length; at += length, length = 1) {
      while (isDense && (at + length) % columns > 0 && cells[at + length] === cells[at]) length++
      const [x, y] = [(at % columns) * 10, Math.floor(at / columns) * 10]
      paths[+cells[at]] += isDense ? `M${x} ${y + 1}h${length * 10}v8H${x}z` : `M${x + 3} ${y + 3}h4v4h-4z`
    }
    return paths
  }, [cells, columns, isDense])

  // biome-ignore lint/correctness/useExhaustiveDependencies: rows are only ever added
  const all = useMemo(() => matching(0), [summary.cells.length])
  const taskAt = ({ currentTarget, clientX, clientY }: MouseEvent) => {
    const box = currentTarget.getBoundingClientRect()
    const side = box.width / columns
    const index = Math.floor((clientY - box.top) / side) * columns + Math.floor((clientX - box.left) / side)
    return index >= 0 && index < cells.length ? all[index * step] : undefined
  }
  const reveal = (index?: number) =>
    index !== undefined && choose({ states: 0, text: '', isSteered: true, expanded: [index], target: { index } })
  const pointed = hovered === undefined ? undefined : row(hovered)
  return (
    <div className="swarm-grid" ref={frame} title={pointed && `${pointed.item} · ${t(pointed.state)}`}>
      {width > 0 && (
        <svg
          viewBox={`0 0 ${columns * 10} ${lines * 10}`}
          aria-hidden="true"
          data-dense={isDense}
          onMouseMove={(event) => setHovered(taskAt(event))}
          onClick={(event) => reveal(taskAt(event))}
        >
          {STATES.map((state, at) => (
            <path
              key={state}
              d={paths[at]}
              data-state={state}
              data-dimmed={choices.states > 0 && !((choices.states >> at) & 1)}
            />
          ))}
        </svg>
      )}
    </div>
  )
}

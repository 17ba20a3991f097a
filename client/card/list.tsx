import { useVirtualizer } from '@tanstack/react-virtual'
import { Fragment, type KeyboardEvent, memo, useCallback, useEffect, useRef } from 'react'
import { duration, explainFailure } from '../format.ts'
import { bitOf, type Choices, isLive, isSearching, useCard, type View } from './model.ts'
import { Row } from './row.tsx'
import { Table } from './table.tsx'

const HEIGHT = { list: 49, timeline: 26, table: 33, most: 368 }
const FOLLOW_MS = 1500

export function List() {
  const { t, choices, choose, matching, summary, view, tasks } = useCard()
  const { isSteered, target, place, sort, found } = choices
  const isTimeline = view === 'timeline'
  const scroller = useRef<HTMLElement>(null)

  // The list keeps the work in view until the user takes over, and never moves under the pointer.
  const takeOver = () => isSteered || choose({ isSteered: true })
  const follow = useRef(() => {})
  follow.current = () => {
    const atWork = matching(bitOf('running') | bitOf('waiting'))
    const front = tasks.indexOf(atWork[atWork.length >> 1])
    if (front < 0 || scroller.current?.matches(':hover')) return
    scroller.current?.scrollTo({ top: Math.max(front - 3, 0) * HEIGHT[view] })
  }
  const isFollowing = isLive(summary) && !isSteered
  useEffect(() => {
    const timer = isFollowing ? setInterval(() => afterPaint(() => follow.current()), FOLLOW_MS) : undefined
    return () => clearInterval(timer)
  }, [isFollowing])

  const problem = choices.text && found?.problem ? explainFailure(t, found.problem) : undefined
  if (tasks.length === 0)
    return <p className="swarm-empty">{problem ?? t(isSearching(choices) ? 'searching' : 'noMatch')}</p>
  const Frame = view === 'table' ? Table : Fragment
  return (
    <Frame>
      {isTimeline && (
        <div className="swarm-axis" aria-hidden="true">
          <span>
            <i data-state="completed" /> {t('worked')} <i data-state="waiting" /> {t('waited')}
          </span>
          <span>
            {[0, 0.5, 1].map((part) => (
              <time key={part}>{duration(t, summary.elapsed * part)}</time>
            ))}
          </span>
        </div>
      )}
      {/* The key drops the heights that were measured in another view or order. */}
      <section
        key={JSON.stringify([view, sort])}
        className="swarm-list"
        aria-label={t('tasks')}
        ref={scroller}
        data-timeline={isTimeline}
        data-reading={choices.expanded.some((index) => index !== summary.synthesis)}
        onWheel={takeOver}
        onPointerDown={takeOver}
        onFocus={takeOver}
      >
        <StillRows {...{ tasks, view, target, place }} />
      </section>
    </Frame>
  )
}

/** Then the page's layout is clean, and reading it costs nothing. */
const afterPaint = (action: () => void) => requestAnimationFrame(() => setTimeout(action))

type RowsProps = Pick<Choices, 'target' | 'place'> & { view: View; tasks: Uint32Array }

/** The virtualiser forces a layout of the whole page each time it renders, so news of a row must not reach it. */
const StillRows = memo(
  Rows,
  (a, b) =>
    a.target === b.target &&
    (a.tasks === b.tasks || (a.tasks.length === b.tasks.length && a.tasks.every((task, at) => task === b.tasks[at]))),
)

function Rows({ tasks, view, target, place }: RowsProps) {
  const rows = useRef<HTMLUListElement>(null)
  const height = HEIGHT[view]
  const list = useVirtualizer({
    count: tasks.length,
    getScrollElement: () => rows.current?.parentElement ?? null,
    estimateSize: () => height,
    measureElement: (_, entry) => entry?.borderBoxSize[0].blockSize ?? height,
    getItemKey: useCallback((at: number) => tasks[at], [tasks]),
    initialRect: { width: 0, height: HEIGHT.most },
    initialOffset: () => Math.max(tasks.indexOf(place.task ?? -1), 0) * height,
    onChange({ range }) {
      if (range) place.task = tasks[range.startIndex]
    },
    overscan: 2,
  })
  // biome-ignore lint/correctness/useExhaustiveDependencies: only a new target moves the list
  useEffect(() => {
    if (target) list.scrollToIndex(tasks.indexOf(target.index), { align: 'start' })
  }, [list, target])

  const move = (event: KeyboardEvent) => {
    const from =
      event.target instanceof HTMLElement && event.target.matches('.swarm-line') && event.target.closest('li')
    if (!from) return
    const at = Number(from.dataset.index)
    const to = { ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: tasks.length - 1 }[event.key]
    if (to === undefined || to < 0 || to >= tasks.length) return
    event.preventDefault()
    list.scrollToIndex(to)
    // A row that is far away is drawn a frame or two after the scroll.
    const focus = (tries: number) => {
      const line = rows.current?.querySelector<HTMLElement>(`[data-index="${to}"] .swarm-line`)
      if (line) line.focus({ preventScroll: true })
      else if (tries > 0) requestAnimationFrame(() => focus(tries - 1))
    }
    focus(10)
  }

  return (
    <ul ref={rows} style={{ height: list.getTotalSize() }} onKeyDown={move}>
      {list.getVirtualItems().map(({ key, index, start }) => (
        <li
          key={key}
          ref={list.measureElement}
          data-index={index}
          aria-posinset={index + 1}
          aria-setsize={tasks.length}
          style={{ top: start }}
        >
          <Row index={tasks[index]} />
        </li>
      ))}
    </ul>
  )
}

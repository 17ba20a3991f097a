import { useVirtualizer } from '@tanstack/react-virtual'
import { type KeyboardEvent, useEffect, useRef } from 'react'
import { duration } from '../format.ts'
import { bitOf, useCard } from './model.ts'
import { Row } from './row.tsx'

const HEIGHT = { list: 49, timeline: 26, most: 368 }

export function List() {
  const { t, choices, matching, summary } = useCard()
  const tasks = matching(choices.states, choices.text)
  if (tasks.length === 0) return <p className="swarm-empty">{t('noMatch')}</p>
  return (
    <>
      {choices.isTimeline && (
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
      {/* The key drops the heights that were measured in the other view. */}
      <Rows key={`${choices.isTimeline}`} tasks={tasks} />
    </>
  )
}

function Rows({ tasks }: { tasks: Uint32Array }) {
  const { t, choices, choose, matching } = useCard()
  const scroller = useRef<HTMLElement>(null)
  const list = useVirtualizer({
    count: tasks.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => (choices.isTimeline ? HEIGHT.timeline : HEIGHT.list),
    getItemKey: (at) => tasks[at],
    initialRect: { width: 0, height: HEIGHT.most },
    overscan: 3,
  })
  // A target comes with the filters cleared, so its place in the list is its index.
  const { target } = choices
  useEffect(() => {
    if (target) list.scrollToIndex(target.index, { align: 'start' })
  }, [list, target])

  // The list keeps the work in view until the user takes over, and never moves under the pointer.
  const takeOver = () => choices.isSteered || choose({ isSteered: true })
  const front = choices.isSteered ? -1 : tasks.indexOf(matching(bitOf('running') | bitOf('waiting'))[0])
  useEffect(() => {
    if (front >= 0 && !scroller.current?.matches(':hover'))
      list.scrollToIndex(Math.max(front - 1, 0), { align: 'start' })
  }, [list, front])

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
      const line = scroller.current?.querySelector<HTMLElement>(`[data-index="${to}"] .swarm-line`)
      if (line) line.focus({ preventScroll: true })
      else if (tries > 0) requestAnimationFrame(() => focus(tries - 1))
    }
    focus(10)
  }

  return (
    <section
      aria-label={t('tasks')}
      className="swarm-list"
      ref={scroller}
      data-timeline={choices.isTimeline}
      onWheel={takeOver}
      onPointerDown={takeOver}
      onFocus={takeOver}
    >
      <ul style={{ height: list.getTotalSize() }} onKeyDown={move}>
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
    </section>
  )
}

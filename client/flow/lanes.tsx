// The swimlanes. The core has placed every event, so only those near the screen are asked for and drawn.

import { type CSSProperties, type KeyboardEvent, type UIEvent, useEffect, useRef, useState } from 'react'
import type { EventView } from '../../generated/core.js'
import { clock } from '../format.ts'
import { Empty } from '../parts.tsx'
import { type Flow, goToQuestion, markText, nameOf } from './model.ts'
import { Strip } from './strip.tsx'

/** Scrolling draws again only once it has gone this far. */
const STEP = 128
const variables = (values: Record<`--${string}`, number>) => values as CSSProperties
const idOf = (card: number, index: number) => `swarm-event-${card}-${index}`

/** Scrolls no further than it takes to show a card's lane, and perhaps its line. The card may not be drawn yet. */
function reveal(box: HTMLElement, { top, height, lane }: EventView, hasLine: boolean) {
  const strip = box.firstElementChild
  const [gutter, head] = [strip?.children[0], strip?.children[lane + 1]]
  if (!strip || !gutter || !(head instanceof HTMLElement)) return
  const nearest = (now: number, start: number, length: number, room: number) =>
    Math.min(start, Math.max(now, start + length - room))
  box.scrollTo({
    left: nearest(
      box.scrollLeft,
      head.offsetLeft - gutter.clientWidth,
      head.clientWidth,
      box.clientWidth - gutter.clientWidth,
    ),
    top: hasLine ? nearest(box.scrollTop, top, height + 4, box.clientHeight - strip.clientHeight) : box.scrollTop,
  })
}

export function Lanes({ flow }: { flow: Flow }) {
  const { t, store, card, overview, selected, select, isFollowing, setFollowing } = flow
  const { height, visible, total, roles } = overview
  const scroller = useRef<HTMLDivElement>(null)
  const lastTop = useRef(0)
  const [scrolled, setScrolled] = useState(0)
  useEffect(() => {
    const box = scroller.current
    if (!box || !isFollowing) return
    // This also fires at once, and after the layout, when scrolling costs nothing.
    const observer = new ResizeObserver(() => {
      box.scrollTo({ top: box.scrollHeight })
      const last = store.viewer.neighbour(card, undefined, true)
      if (last !== undefined && !box.matches(':hover'))
        reveal(box, JSON.parse(store.viewer.event(card, last) ?? ''), false)
    })
    for (const part of [box, ...box.children]) observer.observe(part)
    return () => observer.disconnect()
  }, [store, card, isFollowing])

  const onScroll = ({ currentTarget: { scrollTop, scrollHeight, clientHeight } }: UIEvent) => {
    if (scrollTop < lastTop.current && scrollTop + clientHeight < scrollHeight - 8) setFollowing(false)
    lastTop.current = scrollTop
    setScrolled(scrollTop - (scrollTop % STEP))
  }
  const onKeyDown = (event: KeyboardEvent) => {
    if (!['ArrowUp', 'ArrowDown', 'Escape'].includes(event.key)) return
    event.preventDefault()
    event.stopPropagation()
    if (event.key === 'Escape') return select()
    const next = store.viewer.neighbour(card, selected, event.key === 'ArrowUp')
    const box = scroller.current
    if (next === undefined || !box) return
    select(next)
    reveal(box, JSON.parse(store.viewer.event(card, next) ?? ''), true)
  }

  const reach = window.screen.height
  const from = Math.max(Math.min(isFollowing ? height : scrolled - STEP, height - reach), 0)
  const events: EventView[] = JSON.parse(store.viewer.events(card, from, from + reach + 2 * STEP) ?? '[]')
  const isEmpty = visible === 0 && !events.some(({ mark }) => mark?.why || mark?.role)
  return (
    <div className="swarm-lanes" ref={scroller} onScroll={onScroll} style={variables({ '--lanes': roles.length + 2 })}>
      <Strip flow={flow} />
      <div
        className="swarm-events"
        role="listbox"
        tabIndex={0}
        aria-label={t('flow.messages')}
        aria-activedescendant={selected === undefined ? undefined : idOf(card, selected)}
        style={{ height: isEmpty ? 0 : height + 8 }}
        onKeyDown={onKeyDown}
      >
        {!isEmpty && events.map((event) => <Line key={event.index} {...{ flow, event }} />)}
      </div>
      {isEmpty && <Empty title={t(total > 0 ? 'flow.noMatch' : 'flow.noMessages')} icon="team" />}
    </div>
  )
}

function Line({ flow: { t, card, selected, select }, event }: { flow: Flow; event: EventView }) {
  const { index, top, height, lane, arrow, route, status, text } = event
  const time = <time>{clock(event.at)}</time>
  if (event.mark) {
    const [title, subject] = markText(t, event.mark)
    return (
      <div className="swarm-event" data-mark={event.mark.name} style={{ top, height }}>
        {time}
        <p title={subject}>
          <b>{title}</b> {subject}
        </p>
      </div>
    )
  }
  const choose = () => {
    select(index)
    if (status === 'open') goToQuestion()
  }
  const other = arrow?.[arrow[0] === lane ? 1 : 0] ?? lane
  return (
    <div className="swarm-event" data-route={route} data-status={status} style={{ top, height }}>
      {time}
      {arrow && (
        <i
          className="swarm-arrow"
          data-side={other > lane ? 'right' : 'left'}
          data-head={arrow[1] > arrow[0] ? 'right' : 'left'}
          style={variables({ '--from': Math.min(lane, other), '--span': Math.abs(other - lane) })}
        />
      )}
      {route === 'group' && <i className="swarm-band" />}
      {/* biome-ignore lint/a11y/useKeyWithClickEvents lint/a11y/useFocusableInteractive: the list has the focus */}
      <div
        id={idOf(card, index)}
        className="swarm-message"
        role="option"
        aria-selected={index === selected}
        style={variables({ '--lane': lane })}
        onClick={choose}
      >
        <small>
          <span className={route === 'system' ? undefined : 'swarm-unseen'}>{nameOf(t, event.from)} </span>→{' '}
          {nameOf(t, event.to)}
          {status !== 'delivered' && <em>{t(`status.${status}`)}</em>}
        </small>
        <p>{text}</p>
      </div>
    </div>
  )
}

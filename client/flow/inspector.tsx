import { type ReactNode, useMemo, useState } from 'react'
import type { EventView, Notes } from '../../generated/core.js'
import { clock, usageText, utcOffset } from '../format.ts'
import { CopyButton, Markdown } from '../markdown.tsx'
import { Button, Facts, IconButton } from '../parts.tsx'
import { type Flow, goToQuestion, nameOf } from './model.ts'

interface PanelProps {
  flow: Flow
  title: string
  tool?: ReactNode
  children: ReactNode
}

const Panel = ({ flow: { t, select }, title, tool, children }: PanelProps) => (
  <aside className="swarm-panel" aria-label={title} onKeyDown={({ key }) => key === 'Escape' && select()}>
    <header>
      <h3>{title}</h3>
      {tool}
      <IconButton icon="close" label={t('flow.close')} onClick={() => select()} />
    </header>
    {children}
  </aside>
)

export function Inspector({ flow }: { flow: Flow }) {
  const { t, store, card, selected, openRole } = flow
  const json = selected === undefined ? undefined : store.viewer.event(card, selected)
  const event = useMemo<EventView | undefined>(() => json && JSON.parse(json), [json])
  const [isVerbatim, setVerbatim] = useState(false)
  if (!event) return null
  const { id, at, from, relayedAs, usage, agent, status } = event
  const isMarkdown = event.isMarkdown && from !== 'human'
  const facts = [
    [t('flow.from'), nameOf(t, from)],
    [t('flow.to'), nameOf(t, event.to)],
    [t('flow.route'), t(`route.${event.route}`)],
    [t('flow.relayedAs'), relayedAs && nameOf(t, relayedAs)],
    [t('flow.status'), t(`status.${status}`)],
    [t('flow.time'), `${new Date(at).toLocaleDateString('sv')} ${clock(at)} ${utcOffset(at)}`],
    [t('tokens'), usage && usageText(t, usage)],
    [t('flow.answer'), event.answer],
  ]
  return (
    <Panel flow={flow} title={id} tool={<CopyButton t={t} label={t('flow.copyId')} text={id} />}>
      <Facts facts={facts} />
      <div className="swarm-text-tools">
        {isMarkdown && (
          <label>
            <input type="checkbox" checked={isVerbatim} onChange={({ target }) => setVerbatim(target.checked)} />
            {t('flow.asWritten')}
          </label>
        )}
        <CopyButton t={t} label={t('flow.copyText')} text={event.text} />
      </div>
      {isMarkdown && !isVerbatim ? (
        <Markdown t={t} text={event.text} />
      ) : (
        <div className="swarm-answer swarm-written">{event.text}</div>
      )}
      {agent && <Button icon="open" label={t('openSession')} onClick={() => openRole(agent)} />}
      {status === 'open' && <Button label={t('flow.answerIt')} onClick={goToQuestion} />}
    </Panel>
  )
}

export function NotesPanel({ flow }: { flow: Flow }) {
  const { t, store, card } = flow
  const notes: Notes = JSON.parse(store.viewer.notes(card) ?? '')
  return (
    <Panel flow={flow} title={t('flow.notes')}>
      {(['context', 'memory'] as const).map((kind) => (
        <section key={kind}>
          <h4>{t(`flow.${kind}`)}</h4>
          {notes[kind].length === 0 && <p className="swarm-facts">{t('flow.nothing')}</p>}
          {notes[kind].map(({ key, text, by, tags }) => (
            <div key={key} className="swarm-answer swarm-written">
              <p className="swarm-facts">{[key, by && nameOf(t, by), ...tags].filter(Boolean).join(' · ')}</p>
              {text}
            </div>
          ))}
        </section>
      ))}
    </Panel>
  )
}

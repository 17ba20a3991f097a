// The events that the filter lets through, whole, as a file.

import type { EventView, Notes } from '../../generated/core.js'
import { type Flow, markText, nameOf } from './model.ts'

function contents({ store: { viewer }, card, overview }: Flow) {
  const events: EventView[] = JSON.parse(viewer.transcript(card) ?? '[]')
  const notes: Notes = JSON.parse(viewer.notes(card) ?? '')
  return { team: overview, events, notes }
}

export const asJson = (flow: Flow) => `${JSON.stringify(contents(flow))}\n`

export function asMarkdown(flow: Flow) {
  const { t } = flow
  const { team, events, notes } = contents(flow)
  const blocks = [
    `# ${inline(t('flow.team', { name: team.name }))}`,
    team.roles
      .map(({ name, status, model, tokens }) => [name, t(`role.${status}`), model, t('tokenCount', { count: tokens })])
      .map((facts) => `- ${inline(facts.join(', '))}`)
      .join('\n'),
  ]
  for (const { id, at, mark, from, to, route, status, text, answer } of events) {
    const time = new Date(at).toISOString().replace(/\.\d+/, '')
    if (mark) {
      blocks.push(`*${time}* ${inline(markText(t, mark).join(' '))}`)
      continue
    }
    const facts = [id, time, t(`route.${route}`), t(`status.${status}`)]
    blocks.push(`## ${inline(`${nameOf(t, from)} → ${nameOf(t, to)}`)}`, facts.join(', '), quoted(text), quoted(answer))
  }
  for (const kind of ['context', 'memory'] as const) {
    for (const { key, text } of notes[kind]) blocks.push(`## ${t(`flow.${kind}`)}: ${inline(key)}`, quoted(text))
  }
  return `${blocks.filter(Boolean).join('\n\n')}\n`
}

const inline = (text: string) => text.replace(/[\\[<`*]/g, '\\$&').replace(/\s+/g, ' ')

/**
 * In a quotation, a heading or an open fence cannot pass for part of the document. A text that may hold an image or
 * HTML is fenced as well, since loading an image would tell its server whatever a role put in the address.
 */
function quoted(text?: string | null) {
  if (!text) return ''
  const fence = (text.match(/`{3,}/g) ?? []).reduce(
    (most, run) => (run.length < most.length ? most : `${run}\``),
    '```',
  )
  const safe = /!\[|<[a-z]/i.test(text) ? `${fence}\n${text}\n${fence}` : text
  return `> ${safe.replace(/\r\n?|\n/g, '$&> ')}`
}

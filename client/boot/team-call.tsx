// A call of a team tool, as one line of the chat.

import type { CallBlock, Context, SlotProps } from '../dsh.ts'
import { Icon } from '../icons.tsx'
import { en } from '../locale/en.ts'
import { isKey, type Key } from '../locale/index.ts'
import { argumentsOf, objectIn, resultOf } from './block.ts'
import { slot } from './slot.tsx'

const PREFIX = 'tool.'
/** What follows the line's title, best first. */
const DETAILS = ['content', 'question', 'topic', 'value', 'text', 'query', 'systemPrompt']

const words = (value: unknown) => (typeof value === 'string' ? value : (JSON.stringify(value) ?? ''))

export function registerTeamCalls(ctx: Context) {
  for (const title of Object.keys(en).filter(isKey)) {
    if (!title.startsWith(PREFIX)) continue
    slot<{ block: CallBlock }>(ctx, 'tool.call.toolview', { key: title.slice(PREFIX.length) }, ({ block, t }) => (
      <TeamCall {...{ block, t, title }} />
    ))
  }
}

function TeamCall({ block, t, title }: { block: CallBlock; title: Key } & Pick<SlotProps, 't'>) {
  const [given, text] = [argumentsOf(block), resultOf(block)]
  const result = objectIn(text)
  // An error's own words are for the model.
  const [code, topology] = [`callError.${result.code}`, `topology.${given.mode}`]
  const error = block.isError ? t('callError.stopped') : isKey(code) ? t(code) : undefined
  const name = isKey(topology) ? t(topology) : words(given.roleName ?? given.to ?? given.key ?? given.speaker)
  const speakers = Array.isArray(result.turns) ? result.turns.map((turn) => turn.speaker).join(', ') : undefined
  const detail = words(error ?? speakers ?? DETAILS.map((key) => given[key]).find(Boolean))
  const reply = words(result.reply ?? result.answer)
  return (
    <p className="swarm swarm-stub swarm-call" data-failed={error !== undefined}>
      <Icon name={error !== undefined ? 'failed' : text === undefined ? 'waiting' : 'swarm'} />
      <b>{t(title, { name })}</b>
      <span title={detail.slice(0, 500)}>{detail.slice(0, 300)}</span>
      {reply && <span>↩ {reply.slice(0, 300)}</span>}
    </p>
  )
}

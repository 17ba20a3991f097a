// The answers in a call's result, for a page without the wasm. The rest of that result is for the model.

import type { SlotProps } from '../dsh.ts'
import { isKey } from '../locale/index.ts'

const ENTITIES: Record<string, string> = { '&amp;': '&', '&quot;': '"', '&lt;': '<', '&gt;': '>' }

const attribute = (attributes: string, name: string) =>
  attributes.match(` ${name}="([^"]*)"`)?.[1].replace(/&\w+;/g, (entity) => ENTITIES[entity] ?? entity)

export function PlainResult({ t, result }: Pick<SlotProps, 't'> & { result: string }) {
  const run = result.match(/<run( [^>]*)>/)?.[1] ?? ''
  const file = attribute(run, 'output_file') ?? attribute(run, 'results_file')
  const rows = [...result.matchAll(/<(subagents?|synthesis)( [^>]*)>(.*?)<\/\1>/gs)].map(
    ([, tag, attributes, body]) => {
      const outcome = attribute(attributes, 'outcome') ?? ''
      const name =
        tag === 'synthesis'
          ? t('synthesis')
          : (attribute(attributes, 'item') ?? `${t('tasks')} ${attribute(attributes, 'indexes')}`)
      const answer = outcome === 'completed' ? `\n${body.replace(/ \[clipped\]$/, '')}` : ''
      return `${name} · ${isKey(outcome) ? t(outcome) : outcome}${answer}`
    },
  )
  const text = [...rows, file && t('output.written', { name: file })].filter(Boolean).join('\n\n')
  return text && <pre className="swarm-plain">{text}</pre>
}

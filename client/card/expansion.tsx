import { MarkdownText, writeClipboard } from '@deepseek-ai/dsh-client-ui-primitives'
import { useEffect, useMemo, useState } from 'react'
import type { Answer, RowView } from '../../generated/core.js'
import { Boundary } from '../boot/slot.tsx'
import { amount, duration, explain } from '../format.ts'
import { Button, IconButton } from '../parts.tsx'
import { describe, request } from '../request.ts'
import { useCard } from './model.ts'

/** The stream carries only the start of each text, so the whole is fetched, and again when the task ends. */
function useAnswer({ index, preview, cause }: RowView) {
  const { store, summary } = useCard()
  const [state, setState] = useState<{ answer?: Answer; problem?: string }>({})
  const url = store.url('answer', ['run', summary.run], ['task', `${index}`])
  const ending = `${preview} ${cause?.[1]}`
  // biome-ignore lint/correctness/useExhaustiveDependencies: a new ending has a new answer
  useEffect(() => {
    let isWanted = true
    request(url)
      .then(async (response) => ({ answer: await response.json() }))
      .catch((error) => ({ problem: describe(error) }))
      .then((state) => isWanted && setState(state))
    return () => {
      isWanted = false
    }
  }, [url, ending])
  return state
}

export function Expansion({ row }: { row: RowView }) {
  const { t, openWorker } = useCard()
  const { answer, problem } = useAnswer(row)
  const { worker, usage, model, requests, time, waited } = row
  const [copyLabel, copiedLabel, footnotes] = [t('copy'), t('copied'), t('footnotes')]
  const labels = useMemo(() => ({ code: { copyLabel, copiedLabel }, footnotes }), [copyLabel, copiedLabel, footnotes])
  const [isCopied, setCopied] = useState(false)
  const copy = (text: string) =>
    writeClipboard(text).then(
      (done) => setCopied(done !== false),
      () => {},
    )
  const cause = problem ?? (row.cause && explain(t, [row.cause[0], answer?.cause ?? row.cause[1]]))
  const facts = [
    model,
    time > 0 && duration(t, time),
    waited >= 1000 && `${t('waited')} ${duration(t, waited)}`,
    requests > 0 && t('requests', { count: requests }),
    requests > 0 &&
      t('usage', { input: amount(usage.input), cached: amount(usage.cached), output: amount(usage.output) }),
  ]
  return (
    <div className="swarm-expansion">
      {answer && (answer.item !== row.item || answer.item.length > 60) && (
        <pre className="swarm-plain">{answer.item}</pre>
      )}
      {cause && <p className="swarm-cause">{cause}</p>}
      {answer?.text ? (
        <div className="swarm-answer">
          <Boundary fallback={() => <pre className="swarm-plain">{answer.text}</pre>}>
            <MarkdownText text={answer.markdown} labels={labels} codeLabels={labels.code} />
          </Boundary>
        </div>
      ) : (
        !cause && <p className="swarm-facts">{t(answer ? 'noAnswer' : 'loading')}</p>
      )}
      <footer>
        <p className="swarm-facts">{facts.filter(Boolean).join(' · ')}</p>
        {answer?.text && (
          <IconButton
            icon={isCopied ? 'completed' : 'copy'}
            label={isCopied ? copiedLabel : t('copyAnswer')}
            onClick={() => copy(answer.text)}
          />
        )}
        {worker && <Button icon="open" label={t('openSession')} onClick={() => openWorker(worker)} />}
      </footer>
    </div>
  )
}

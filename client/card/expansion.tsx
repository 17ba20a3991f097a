import { useEffect, useState } from 'react'
import type { Answer, RowView } from '../../generated/core.js'
import { duration, explain, usageText } from '../format.ts'
import { CopyButton, Markdown } from '../markdown.tsx'
import { Button } from '../parts.tsx'
import { describe, request } from '../request.ts'
import { Files } from './files.tsx'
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
  const cause = problem ?? (row.cause && explain(t, [row.cause[0], answer?.cause ?? row.cause[1]]))
  const facts = [
    model,
    time > 0 && duration(t, time),
    waited >= 1000 && `${t('waited')} ${duration(t, waited)}`,
    requests > 0 && t('requests', { count: requests }),
    requests > 0 && usageText(t, usage),
  ]
  return (
    <div className="swarm-expansion">
      {answer && (answer.item !== row.item || answer.item.length > 60) && (
        <pre className="swarm-plain">{answer.item}</pre>
      )}
      {cause && <p className="swarm-cause">{cause}</p>}
      {answer?.text ? (
        <Markdown t={t} text={answer.markdown} />
      ) : (
        !cause && <p className="swarm-facts">{t(answer ? 'noAnswer' : 'loading')}</p>
      )}
      <Files row={row} />
      <footer>
        <p className="swarm-facts">{facts.filter(Boolean).join(' · ')}</p>
        {answer?.text && <CopyButton t={t} label={t('copyAnswer')} text={answer.text} />}
        {worker && <Button icon="open" label={t('openSession')} onClick={() => openWorker(worker)} />}
      </footer>
    </div>
  )
}

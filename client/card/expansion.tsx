import { Fragment, useEffect, useState } from 'react'
import type { Answer, RowView, Said } from '../../generated/core.js'
import { duration, explain, explainFailure, usageText } from '../format.ts'
import { CopyButton, Markdown } from '../markdown.tsx'
import { Button, Heading, IconButton } from '../parts.tsx'
import { request } from '../request.ts'
import { Files, PatchLink } from './files.tsx'
import { Full } from './full.tsx'
import { useCard } from './model.ts'

/** The stream carries only the start of each text, so the whole is fetched, and again when the task ends. */
function useAnswer({ index, preview, cause, stage }: RowView) {
  const { store, summary } = useCard()
  const [state, setState] = useState<{ answer?: Answer; problem?: unknown }>({})
  const url = store.url('answer', ['run', summary.run], ['task', `${index}`])
  const ending = `${stage} ${preview} ${cause?.[1]}`
  // biome-ignore lint/correctness/useExhaustiveDependencies: a new ending has a new answer
  useEffect(() => {
    let isWanted = true
    request(url)
      .then(async (response) => ({ answer: await response.json() }))
      .catch((problem) => ({ problem }))
      .then((state) => isWanted && setState(state))
    return () => {
      isWanted = false
    }
  }, [url, ending])
  return state
}

export function Expansion({ row, isFull = false }: { row: RowView; isFull?: boolean }) {
  const { t, openWorker, choose, summary } = useCard()
  const { answer, problem } = useAnswer(row)
  const [isVerbatim, setVerbatim] = useState(false)
  const { worker, usage, model, requests, time, waited } = row
  const cause = problem
    ? explainFailure(t, problem)
    : row.cause && explain(t, [answer?.cause ?? row.cause[0], row.cause[1]])
  const facts = [
    model,
    time > 0 && duration(t, time),
    waited >= 1000 && `${t('waited')} ${duration(t, waited)}`,
    requests > 0 && t('requests', { count: requests }),
    requests > 0 && usageText(t, usage),
  ]
  const stages = (answer?.stages ?? []).map((said, at) => ({ ...said, stage: at + 1 })).filter(({ text }) => text)
  const last = stages.at(-1)
  return (
    <div className="swarm-expansion">
      {answer && row.index !== summary.synthesis && <Item answer={answer} shown={row.item} />}
      {cause && <p className="swarm-cause">{cause}</p>}
      {stages.map(({ stage, ...said }) => (
        <Fragment key={stage}>
          {row.stage && <h4>{t('stage', { stage, of: summary.stages })}</h4>}
          <Words {...said} isVerbatim={isVerbatim} />
        </Fragment>
      ))}
      {!last && !cause && <p className="swarm-facts">{t(answer ? 'noAnswer' : 'loading')}</p>}
      <Files row={row} />
      <footer>
        <p className="swarm-facts">{facts.filter(Boolean).join(' · ')}</p>
        {last && (
          <>
            <IconButton
              icon="code"
              label={t('verbatim')}
              aria-pressed={isVerbatim}
              onClick={() => setVerbatim(!isVerbatim)}
            />
            <CopyButton t={t} label={t('copyAnswer')} text={last.text} />
          </>
        )}
        {last && !isFull && (
          <IconButton icon="enlarge" label={t('read')} onClick={() => choose({ reading: row.index })} />
        )}
        <PatchLink row={row} />
        {worker && <Button icon="open" label={t('openSession')} onClick={() => openWorker(worker)} />}
      </footer>
    </div>
  )
}

/** One task's answer, over the whole window. */
export function Reading({ index }: { index: number }) {
  const { t, choose, row: rowAt, summary } = useCard()
  const row = rowAt(index)
  const title = index === summary.synthesis ? t('synthesis') : row.item
  const close = () => choose({ reading: undefined })
  return (
    <Full label={title} onClose={close}>
      <Heading title={title} actions={<IconButton icon="close" label={t('close')} onClick={close} />}>
        {summary.description}
      </Heading>
      <Expansion row={row} isFull />
    </Full>
  )
}

function Item({ answer: { item, columns }, shown }: { answer: Answer; shown: string }) {
  if (columns.length > 0) return <Fields fields={columns} />
  return (item !== shown || item.length > 60) && <pre className="swarm-plain">{item}</pre>
}

function Words({ text, form, isVerbatim }: Said & { isVerbatim: boolean }) {
  const { t } = useCard()
  if (!isVerbatim && 'markdown' in form) return <Markdown t={t} text={form.markdown} />
  return (
    <div className="swarm-answer">
      {!isVerbatim && 'fields' in form ? <Fields fields={form.fields} /> : <pre className="swarm-verbatim">{text}</pre>}
    </div>
  )
}

const Fields = ({ fields }: { fields: [string, string][] }) => (
  <dl className="swarm-fields">
    {fields.map(([name, value]) => (
      <Fragment key={name}>
        <dt>{name}</dt>
        <dd>{value}</dd>
      </Fragment>
    ))}
  </dl>
)

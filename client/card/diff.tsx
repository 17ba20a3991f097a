// A task's diff, and the buttons that take edits out of the user's files and put them in.

import { useEffect, useState } from 'react'
import type { Reply, RowView } from '../../generated/core.js'
import type { Diff, EditsRequest } from '../../pkg-js/web/protocol.ts'
import { explainFailure } from '../format.ts'
import type { Translate } from '../locale/index.ts'
import { Button, Notice } from '../parts.tsx'
import { request } from '../request.ts'
import { isLive, useCard } from './model.ts'

const SHOWN_LINES = 2000

function word(t: Translate, reply: Reply) {
  if (typeof reply === 'string') return ''
  if ('applied' in reply) {
    const { marked } = reply.applied
    return marked.length > 0 ? t('appliedWithMarkers', { files: marked.join(', ') }) : t('appliedPlainly')
  }
  if (!('undone' in reply)) return ''
  const { patch, others } = reply.undone
  const left = others.length > 0 ? ` ${t('leftAlone', { files: others.slice(0, 20).join(', ') })}` : ''
  return (patch ? t('undoneInto', { patch }) : t('nothingToUndo')) + left
}

/** Without `task`, it acts on the whole run. `count` rises with each action that has ended. */
function useEdits(task?: number) {
  const { t, store, summary } = useCard()
  const [state, setState] = useState({ count: 0, isBusy: false, hasFailed: false, text: '' })
  const act = (action: EditsRequest['action']) => {
    setState((before) => ({ ...before, isBusy: true }))
    store
      .changeEdits({ run: summary.run, action, task })
      .then((reply) => ({ hasFailed: false, text: word(t, reply) }))
      .catch((error) => ({ hasFailed: true, text: explainFailure(t, error) }))
      .then((end) => setState(({ count }) => ({ ...end, count: count + 1, isBusy: false })))
  }
  const notice = state.text && (
    <Notice tone={state.hasFailed ? 'failed' : 'info'} isAlert>
      {state.text}
    </Notice>
  )
  return { ...state, act, notice }
}

export function UndoRun() {
  const { t, summary } = useCard()
  const { act, isBusy, notice } = useEdits()
  return (
    <>
      {summary.editedTasks > 0 && !isLive(summary) && !isBusy && !notice && (
        <Notice tone="info" action={{ label: t('undoAll'), run: () => act('undo') }}>
          {t('editedTasks', { count: summary.editedTasks })}
        </Notice>
      )}
      {notice}
    </>
  )
}

const kindOf = (line: string) =>
  line.startsWith('diff --git') ? 'file' : ({ '+': 'added', '-': 'removed', '@': 'hunk' }[line[0]] ?? 'same')

export function RowDiff({ row: { index, editState, files } }: { row: RowView }) {
  const { t, store, summary } = useCard()
  const { act, count, isBusy, notice } = useEdits(index)
  const [diff, setDiff] = useState<Diff | string>()
  const url = store.url('diff', ['run', summary.run], ['task', `${index}`])
  // biome-ignore lint/correctness/useExhaustiveDependencies: the diff changes with the row's edits
  useEffect(() => {
    let isWanted = true
    request(url)
      .then(
        (response) => response.json(),
        (error) => explainFailure(t, error),
      )
      .then((diff) => isWanted && setDiff(diff))
    return () => {
      isWanted = false
    }
  }, [url, editState, files.length, count, summary.status])
  if (typeof diff !== 'object') return <p className="swarm-facts">{diff ?? t('loading')}</p>
  const lines = diff.text
    .replace(
      /^(diff --git .*\n)((?:(?!@@|diff --git ).*\n)*)/gm,
      (_, head, rest) => head + rest.replace(/^(index|---|\+\+\+) .*\n/gm, ''),
    )
    .replace(/^GIT binary patch\n(?:(?!diff --git ).*\n?)*/gm, `${t('binaryFile')}\n`)
    .trimEnd()
    .split('\n')
  return (
    <>
      {diff.text && (
        <pre className="swarm-diff">
          {lines.slice(0, SHOWN_LINES).map((line, at) => (
            // biome-ignore lint/suspicious/noArrayIndexKey: the lines have no other identity
            <span key={at} data-kind={kindOf(line)}>
              {line.replace(/^diff --git a\/(.*) b\/\1$/, '$1') || ' '}
            </span>
          ))}
        </pre>
      )}
      {(diff.isCut || lines.length > SHOWN_LINES) && <p className="swarm-facts">{t('diffCut')}</p>}
      {!isLive(summary) && (diff.canUndo || diff.canApply) && (
        <div className="swarm-actions">
          {diff.canUndo && <Button label={t('undoEdits')} disabled={isBusy} onClick={() => act('undo')} />}
          {diff.canApply && <Button label={t('applyEdits')} disabled={isBusy} onClick={() => act('apply')} />}
        </div>
      )}
      {notice}
    </>
  )
}

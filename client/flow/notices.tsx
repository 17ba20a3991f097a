// What stands in a team's way, each with the next step.

import { explain } from '../format.ts'
import { isKey } from '../locale/index.ts'
import { Notice } from '../parts.tsx'
import { type Flow, goToQuestion } from './model.ts'

export function Notices({ flow, warning, resume }: { flow: Flow; warning?: string; resume(): void }) {
  const { t, overview } = flow
  const { standing, pause, question, isCutOff, isElsewhere } = overview
  const action = isElsewhere ? undefined : { label: t('resume'), run: resume }
  const next = `flow.next.${pause && (typeof pause[0] === 'string' ? pause[0] : Object.keys(pause[0])[0])}`
  return (
    <>
      {warning && (
        <Notice tone="warn" isAlert>
          {warning}
        </Notice>
      )}
      {isElsewhere && <Notice tone="info">{t('elsewhere')}</Notice>}
      {standing === 'terminated' && <Notice tone="info">{t('flow.terminated')}</Notice>}
      {pause && (
        <Notice tone="warn" isAlert action={action}>
          <b>{t(isKey(next) ? next : 'flow.next.other')}</b> <small>{explain(t, pause)}</small>
        </Notice>
      )}
      {isCutOff && !pause && (
        <Notice tone="warn" action={action}>
          {t('flow.cutOff')}
        </Notice>
      )}
      {question && (
        <Notice tone="waiting" action={isElsewhere ? undefined : { label: t('flow.answerIt'), run: goToQuestion }}>
          <b>{t('flow.asks')}</b> <small>{question}</small>
        </Notice>
      )}
    </>
  )
}

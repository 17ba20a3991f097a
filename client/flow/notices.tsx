// What stands in a team's way, each with the next step.

import { useState } from 'react'
import type { Context } from '../dsh.ts'
import { explain, nameOf } from '../format.ts'
import { Icon } from '../icons.tsx'
import { isKey } from '../locale/index.ts'
import { ModelChoice, OF_A_MODEL } from '../models.tsx'
import { Button, Notice } from '../parts.tsx'
import { type Flow, goToQuestion } from './model.ts'

interface Props {
  ctx: Context
  flow: Flow
  resume(model?: string): void
}

export function Notices({ warning, ...props }: Props & { warning?: string }) {
  const { t, overview } = props.flow
  const { standing, pause, question, isCutOff, isElsewhere } = overview
  return (
    <>
      {warning && (
        <Notice tone="warn" isAlert>
          {warning}
        </Notice>
      )}
      {isElsewhere && <Notice tone="info">{t('elsewhere')}</Notice>}
      {standing === 'terminated' && <Notice tone="info">{t('flow.terminated')}</Notice>}
      {(pause || isCutOff) && <Stop {...props} />}
      {question && (
        <Notice tone="waiting" action={isElsewhere ? undefined : { label: t('flow.answerIt'), run: goToQuestion }}>
          <b>{t('flow.asks')}</b> <small>{question}</small>
        </Notice>
      )}
    </>
  )
}

function Stop({ ctx, flow: { t, overview }, resume }: Props) {
  const { pause, isElsewhere } = overview
  const [model, setModel] = useState('')
  const kind = pause ? nameOf(pause[0]) : ''
  // A team's budget is a setting, where a batch's is part of its call.
  const next = [`flow.next.${kind}`, `next.${kind}`].find(isKey) ?? 'flow.next.other'
  return (
    <div className="swarm-notice swarm-stop" data-tone="warn" role="alert">
      <Icon name="warn" />
      <p>
        <span>{pause ? explain(t, pause) : t('flow.cutOff')}</span>
        {pause && <strong>{`${t('mark.paused')} ${t(next)}`}</strong>}
      </p>
      {!isElsewhere && (
        <div className="swarm-stop-controls">
          {OF_A_MODEL.includes(kind) && <ModelChoice {...{ ctx, t, model }} onChange={setModel} />}
          <Button icon="play" label={t('resume')} onClick={() => resume(model || undefined)} />
        </div>
      )}
    </div>
  )
}

// A tool call's card: the live one where that can be had, and otherwise the plain result with the reason.

import { memo, type ReactNode, useMemo } from 'react'
import { JOB_CALL, REFUSAL_CODE } from '../../pkg-js/web/protocol.ts'
import type { CallBlock, Context, SlotProps } from '../dsh.ts'
import { explainRefusal } from '../format.ts'
import { Heading, Notice } from '../parts.tsx'
import { objectIn, rawArgumentsOf, resultOf } from './block.ts'
import { useViews } from './loader.ts'
import { PlainResult } from './plain.tsx'
import { Boundary } from './slot.tsx'

/** Calls that were cut off, whose run may exist although their result does not name it. */
const CUT_OFF = ['TOOL_OUTCOME_UNKNOWN', 'ABORTED']

export interface CallProps extends SlotProps {
  ctx: Context
  callId: string
  /** When the call returned, if it has. */
  ended?: number
  plain(problem?: string, retry?: () => void): ReactNode
}

/** DSH draws its chat again whenever any worker changes. */
export const CallCard = memo(Call)

function Call({ block, ...props }: { ctx: Context; callId: string; block: CallBlock } & SlotProps) {
  const { t } = props
  const args = rawArgumentsOf(block)
  const { description } = useMemo(() => objectIn(args), [args])
  const title = (typeof description === 'string' && description) || t('run')
  const result = resultOf(block)
  const isRefused = result !== undefined && !result.includes('<run id=') && !CUT_OFF.includes(block.error?.code ?? '')
  const waiting = t(result === undefined ? 'starting' : 'loading')
  const plain: CallProps['plain'] = (problem, retry) => (
    <section className="swarm swarm-card" aria-label={title} data-run-status={isRefused ? 'refused' : 'plain'}>
      <Heading title={title}>{isRefused ? t('refused') : problem ? t('plain') : waiting}</Heading>
      {problem && (
        <Notice tone="warn" action={retry && { label: t('tryAgain'), run: retry }}>
          {t('unavailable', { problem })}
        </Notice>
      )}
      {isRefused && <Refusal t={t} callId={props.callId} code={block.error?.code} />}
      {problem && result && <PlainResult t={t} result={result} />}
    </section>
  )
  // While the model is still writing the call, 0.2 gives no arguments.
  if (isRefused || (args === undefined && result === undefined)) return plain()
  return (
    <Boundary fallback={plain}>
      <Live {...props} ended={block.kind ? (block.time ?? Number.MAX_SAFE_INTEGER) : undefined} plain={plain} />
    </Boundary>
  )
}

/** The call's result is for the model. The user's words come from the data in its error code, where it has any. */
function Refusal({ t, callId, code }: Pick<CallProps, 't' | 'callId'> & { code?: string }) {
  const data = code?.startsWith(REFUSAL_CODE) ? JSON.parse(code.slice(REFUSAL_CODE.length)) : undefined
  const isMendable = !callId.startsWith(JOB_CALL) && !data?.declined
  return (
    <Notice tone="info">
      <span className="swarm-refusal">{(data && explainRefusal(t, data)) ?? t('refusedCall')}</span>{' '}
      {isMendable && <small>{t('agentWasTold')}</small>}
    </Notice>
  )
}

function Live(props: CallProps) {
  const { views, problem, retry } = useViews()
  return views ? <views.RunCard {...props} /> : props.plain(problem, retry)
}

// A tool call's card: the live one where that can be had, and otherwise the plain result with the reason.

import { memo, type ReactNode, useMemo } from 'react'
import type { CallBlock, Context, SlotProps } from '../dsh.ts'
import { Heading, Notice } from '../parts.tsx'
import { objectIn, rawArgumentsOf, resultOf } from './block.ts'
import { useViews } from './loader.ts'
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
      {isRefused && <Refusal t={t} result={result} />}
      {problem && result && <pre className="swarm-plain">{result}</pre>}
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

/** The result is written for the model: its first sentence is the cause, and the rest says how to mend the call. */
function Refusal({ t, result }: Pick<SlotProps, 't'> & { result: string }) {
  const [cause] = result.replace(/^Error: /, '').split(/(?<=\.) (?=[A-Z])/)
  return (
    <>
      <Notice tone="info">{t(cause.startsWith('The user declined') ? 'declined' : 'refusedBecause', { cause })}</Notice>
      <details className="swarm-told">
        <summary>{t('told')}</summary>
        <pre className="swarm-plain">{result}</pre>
      </details>
    </>
  )
}

function Live(props: CallProps) {
  const { views, problem, retry } = useViews()
  return views ? <views.RunCard {...props} /> : props.plain(problem, retry)
}

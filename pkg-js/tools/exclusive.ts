import { responseRefusal } from '../../generated/core.js'
import type { Core } from '../core.ts'
import type { Context, Disposer, Session } from '../dsh/types.ts'

/** Denies every call of a response in which the batch tool is not alone. */
export function keepBatchesAlone(ctx: Context, core: Core): Disposer[] {
  const lastCalls = new WeakMap<Session, string[]>()
  return [
    ctx.on('session/event', (session, { type, data }) => {
      if (type !== 'assistant/message') return
      lastCalls.set(
        session,
        data.message.content.flatMap((block) => (block.type === 'tool-call' ? [block.name ?? ''] : [])),
      )
    }),
    ctx.on(
      'tools/pre-execute',
      async ({ agent, parent }, next) => {
        const calls = agent && !parent ? lastCalls.get(agent.session) : undefined
        const reason = calls && core.ask((engine) => responseRefusal(engine, calls))
        return reason ? { kind: 'deny', reason } : next()
      },
      { prepend: true },
    ),
  ]
}

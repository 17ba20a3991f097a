// After a crash DSH tells a lead only that its call's outcome is unknown, and of a run in the background it tells
// nothing. This tells it with the next message that it gets anyway, so nothing spends tokens by itself. Worktrees that
// the crash left are put away then too.

import { inUserLanguage } from '../dsh/language.ts'
import { describe, message, resultOf, SOURCE, textOf } from '../dsh/messages.ts'
import { eventsOf, lostCallOf, workspaceOf } from '../dsh/sessions.ts'
import type { Agent, Context } from '../dsh/types.ts'
import type { Swarm } from '../swarm.ts'

const SUMMARY = { en: 'An interrupted swarm run was saved', zh: '已保存一次中断的蜂群运行' }
const RUN_OF_RESULT = /<run id="(run-\w+)"/

export function announceInterruptedRuns(ctx: Context, swarm: Swarm) {
  const checked = new WeakSet<Agent>()
  ctx.on('agent/pre-step', async ({ agent }, next) => {
    const decision = await next()
    if (decision.kind !== 'enter' || decision.messages.length === 0 || checked.has(agent)) return decision
    checked.add(agent)
    const warn = (error: unknown) => ctx.logger.warn(`swarm: ${describe(error)}`)
    if (agent.session.header.origin !== 'subagent') await swarm.isolation.sweep(agent).catch(warn)
    const texts = (await noticesFor(swarm, agent).catch(warn)) ?? []
    const source = { kind: SOURCE, form: 'notice', summary: inUserLanguage(SUMMARY) }
    return { ...decision, messages: [...decision.messages, ...texts.map((text) => message(text, source))] }
  })
}

async function noticesFor({ core, stores }: Swarm, agent: Agent) {
  const [call, events] = [lostCallOf(agent.session), eventsOf(agent.session)]
  const results = events.flatMap(({ type, data }) => (type === 'tool/result' ? [resultOf(data.message.content)] : []))
  const named = results.flatMap((result) => result.match(RUN_OF_RESULT)?.[1] ?? [])
  if (!call && named.length === 0) return []
  const store = stores.of(workspaceOf(agent))
  const lost = call && (await store.openedBy(agent.id, call))
  const wasTold = (id: string, since: number) =>
    events.some(
      ({ type, time, data }) =>
        type === 'user/message' && data.source.kind === SOURCE && time >= since && textOf(data.content).includes(id),
    )
  const notices = []
  for (const id of new Set(lost ? [lost, ...named] : named)) {
    const run = await store.read(id)
    const since = core.ask(() => run?.unheardSince(agent.id))
    const isNews = id === lost || (since !== undefined && !wasTold(id, since))
    if (run && isNews) notices.push(core.ask((engine) => run.interruptionNotice(engine)))
  }
  return notices
}

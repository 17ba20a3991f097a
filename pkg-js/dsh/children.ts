// Starting, continuing and stopping subagents, on each generation of DSH. Features are detected, never versions.

import type { HostLimits, Start, SubagentProvider } from '../../generated/core.js'
import { blocks } from './messages.ts'
import type { Agent, ChildResult, Subagents } from './types.ts'

export interface Child {
  id: string
  /** The id of the message that carried its prompt. */
  message?: string | undefined
  /** Where this is absent, the child's end comes as a `subagent/end` event. */
  result?: Promise<ChildResult>
  stop(): Promise<void>
}

/** For hosts that cannot list their providers. */
const STOCK_PROVIDERS = ['spawn', 'fork', 'acp', 'codex', 'claude-code', 'dsh-sdk']

export const canDrive = (subagents: Subagents) =>
  Boolean((subagents.startActivation ?? subagents.startContinuable) && (subagents.sendMessage ?? subagents.followup))

export function providersOf(subagents: Subagents, mentioned: string[]): SubagentProvider[] {
  return [...new Set(subagents.list?.() ?? [...STOCK_PROVIDERS, ...mentioned])].flatMap((name) => {
    const provider = subagents.getProvider(name)
    const resumable = provider?.prepareContinuable !== undefined
    // Only a provider whose children live in this process can limit their depth.
    return provider
      ? [
          {
            name,
            resumable,
            forks: provider.inheritsParentContext,
            inProcess: resumable || provider.capabilities.depthLimit === true,
          },
        ]
      : []
  })
}

export const limitsOf = (subagents: Subagents): HostLimits => ({
  children: subagents.config?.maxActiveSubagents?.get?.(),
  depth: subagents.resolveMaxDepth?.(),
})

export async function startChild(
  subagents: Subagents,
  parent: Agent,
  start: Start & { cwd?: string },
  signal: AbortSignal,
): Promise<Child> {
  const { provider, label, agent, model, cwd } = start
  const prompt = blocks(start.prompt ?? 'Stand by.')
  const request = { parent, prompt, ...(model && { agentOptions: model }), ...(cwd && { cwd }) }
  const resident = (id: string, message?: string) => ({ id, message, stop: () => drain(subagents, parent, id) })

  if (agent) {
    const source = { kind: 'coordinator', form: 'relay', senderSessionId: parent.id }
    const sent = subagents.followup
      ? subagents.followup(parent, agent, prompt, { source, signal })
      : subagents.sendMessage?.(parent, agent, prompt, { signal })
    return resident(agent, await sent)
  }
  if (subagents.startActivation) {
    // Later releases take the request's fields flat.
    const child = await subagents.startActivation({ provider, label, signal, delivery: 'caller', request, ...request })
    return { id: child.childId, message: child.messageId, result: child.result, stop: () => child.dispose() }
  }
  if (subagents.startContinuable && subagents.getProvider(provider)?.prepareContinuable) {
    const child = await subagents.startContinuable({ provider, label, signal, request })
    return resident(child.childId, child.messageId)
  }
  const child = await subagents.start?.(provider, { ...request, label, signal })
  if (!child) throw new Error('this DSH cannot start one-shot subagents')
  return { id: child.id, result: child.result.finally(() => child.dispose()), stop: () => child.dispose() }
}

async function drain(subagents: Subagents, parent: Agent, id: string) {
  const drainChildren = subagents.drainChildren ?? subagents.drainContinuableChildren
  if (drainChildren) await drainChildren.call(subagents, parent, [id])
  else subagents.interrupt(id, { kind: 'ancestor', agent: parent })
}

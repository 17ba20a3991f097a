// DSH gives a subagent its parent's workspace, and with it the parent's sandbox root. For a worker in a worktree we
// store an empty child session with that folder as its workspace, which DSH then reopens as one of its own.

import { randomUUID } from 'node:crypto'
import type { Start } from '../../generated/core.js'
import type { Agent, Context } from './types.ts'

/** The host's own helpers, so that the child is described and restricted exactly as any other. */
const library = '@deepseek-ai/dsh-subagent'

export async function createChildIn(ctx: Context, parent: Agent, cwd: string, { provider, label, model }: Start) {
  const dsh = await import(library)
  const depth = dsh.resolveChildDepth(parent)
  const route = { agentProvider: model?.provider, agentModel: model?.model }
  const descriptor = dsh.snapshotSubagentDescriptor({ mode: 'continuable', provider, label, ...route })
  const policies = dsh.captureDelegatedPolicyOverrides(parent)
  const { agent, dispose } = await ctx.agents.create({
    sessionId: randomUUID(),
    parentAgent: parent,
    meta: { ...dsh.childSessionMeta(parent, depth, false), cwd },
    agentOptions: dsh.resolveChildAgentOptions(parent, model, depth),
  })
  try {
    agent.session.append('subagent/descriptor', descriptor)
    dsh.appendDelegatedPolicyOverrides(agent.session, policies)
    await ctx.get('sessions')?.flush(agent.session)
  } finally {
    await dispose()
  }
  return agent.id
}

// Up to 0.2.1, DSH gives a subagent its parent's sandbox root. For a worker in a worktree we store an empty child
// session with that folder as its workspace, which DSH then reopens as one of its own. Later releases reopen only
// the children that they made themselves, and move the sandbox root to the folder that a child is started in.

import { randomUUID } from 'node:crypto'
import type { Start } from '../../generated/core.js'
import { subagentLibrary as dsh } from './libraries.ts'
import { movesWorkspaces } from './sessions.ts'
import type { Agent, Context } from './types.ts'

/** The host's own helpers, so that the child is described and restricted exactly as any other. */
const HELPERS = [
  'appendDelegatedPolicyOverrides',
  'captureDelegatedPolicyOverrides',
  'childSessionMeta',
  'resolveChildAgentOptions',
  'resolveChildDepth',
  'snapshotSubagentDescriptor',
]

export const canRelocate = (ctx: Context) => movesWorkspaces(ctx) || HELPERS.every((name) => dsh?.[name])

/** What to add to a start so that the worker runs in `cwd`. */
export async function relocate(ctx: Context, parent: Agent, cwd: string, start: Start) {
  if (start.agent) return {}
  return movesWorkspaces(ctx) ? { cwd } : { agent: await createChildIn(ctx, parent, cwd, start) }
}

async function createChildIn(ctx: Context, parent: Agent, cwd: string, { provider, label, model }: Start) {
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

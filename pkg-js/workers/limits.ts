// Holds a worker to its type and its folder. DSH forgets a child's limits when it reopens it, so this runs each time.

import { realpathSync } from 'node:fs'
import { type Access, allowedTools, isOffered, limitOf, plainSystemPrompt, toolRefusal } from '../../generated/core.js'
import { discover } from '../dsh/features.ts'
import { nativeToolsPlugin, subagentError } from '../dsh/libraries.ts'
import { liveEventsOf, stored } from '../dsh/sessions.ts'
import type { Agent, SessionEvent } from '../dsh/types.ts'

export const OUTERMOST = { prepend: true }

/** The guard is what enforces access. The rest spares the model tools and text that it has no use for. */
export function limitAccess(agent: Agent, access: Access) {
  const { ctx } = agent
  ctx.tools.guard((call) => toolRefusal(access, call.name, call.arguments, namesOfParent(agent)))
  if (access !== 'full') leaveCodeMode(agent, access)
  hideTools(agent, access)

  ctx.on(
    'system-prompt/assemble',
    async (_assembly, _context, next) => {
      const assembly = await next()
      // Where the assembly lists tools, it also has those that DSH gave this very agent, which `restrict` leaves.
      const tools = assembly.tools && { tools: assembly.tools.filter(({ name }) => isOffered(access, name)) }
      if (access === 'none') {
        return { ...assembly, ...tools, contexts: [], sections: [{ name: 'swarm:plain', text: plainSystemPrompt() }] }
      }
      const isKept = ({ name }: { name: string }) => !name.startsWith('tool:') || isOffered(access, name.slice(5))
      return { ...assembly, ...tools, sections: assembly.sections.filter(isKept) }
    },
    OUTERMOST,
  )

  if (access !== 'none') return
  // A plain worker goes without what other plugins add, such as AGENTS.md and the skill catalog.
  ctx.on('agent/pre-step', async ({ messages }, next) => ({ ...(await next()), messages }), OUTERMOST)
}

/** For a subagent that no run is starting: DSH's `send_message` and the GUI can both reopen a former worker. */
export function restoreLimits(agent: Agent) {
  const events = liveEventsOf(agent.session)
  // DSH 0.1 would not wait for a promise, but it does show the log.
  if (events) return applyLabel(agent, events)
  return stored(agent.ctx, agent.id).then((log) => applyLabel(agent, log?.events ?? []))
}

function applyLabel(agent: Agent, events: readonly SessionEvent[]) {
  const descriptor = events.findLast((event) => event.type === 'subagent/descriptor')
  const limit = limitOf(descriptor?.data.label ?? '')
  if (!limit) return
  if ('refused' in limit) throw subagentError(limit.refused)
  limitAccess(agent, limit.access)
}

/** Throws unless the worker's tools work in this folder, and may write there. */
export function requireFolder({ ctx, session }: Agent, folder: string) {
  const isIt = (path?: string) => path !== undefined && realpathSync.native(path) === realpathSync.native(folder)
  if (!isIt(ctx.get('workingDirectory')?.get(session) ?? session.header.cwd))
    throw subagentError(discover('workerFolder'))
  const policy = ctx.get('sandboxPolicy')?.resolve({ session })
  if (policy?.mode === 'workspace-write' && !isIt(policy.workspaceRoot)) throw subagentError(discover('workerSandbox'))
}

function namesOfParent(agent: Agent) {
  return [agent.session.header.parentSession, agent.ctx.get('subagents')?.namesOf?.(agent).parent].filter(
    (name) => name !== undefined,
  )
}

/** Code that a model runs in code mode can reach the file system without any tool. */
function leaveCodeMode(agent: Agent, access: Access) {
  const { ctx } = agent
  const isInCodeMode = () => Boolean(ctx.tools.get?.('run_code', agent))
  try {
    if (ctx.tools.presentAs) ctx.tools.presentAs('native')
    else if (isInCodeMode()) nativeToolsPlugin?.apply(ctx)
  } catch {
    discover('nativeTools')
  }
  if (access === 'read_only' && isInCodeMode()) throw subagentError(discover('nativeTools'))
}

function hideTools(agent: Agent, access: Access) {
  const { tools } = agent.ctx
  try {
    // DSH refuses a name that it does not know.
    const allow = allowedTools(access)?.filter((name) => tools.get?.(name, agent))
    if (allow && tools.get) tools.restrict?.({ allow })
  } catch {
    discover('toolFilter')
  }
}

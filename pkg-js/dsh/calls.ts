import type { Call } from '../../generated/core.js'
import { catalogOf, modelOf } from './catalog.ts'
import { limitsOf, providersOf } from './children.ts'
import { userLanguage } from './language.ts'
import { rootOf, workspaceOf } from './sessions.ts'
import { shellOf } from './shell.ts'
import type { Agent, Context } from './types.ts'

interface Wanted {
  newRun: string
  catalog: boolean
  providers: string[]
}

/** A tool call, with what DSH knows about its caller and can offer it. */
export async function describeCall(
  ctx: Context,
  caller: Agent,
  callId: string,
  args: unknown,
  wanted: Wanted,
): Promise<Call> {
  return {
    arguments: args,
    caller: {
      session: caller.id,
      root: rootOf(ctx, caller).id,
      callId,
      workspace: workspaceOf(caller),
      depth: caller.session.header.delegationDepth ?? 0,
      model: modelOf(caller),
    },
    newRun: wanted.newRun,
    time: new Date().toISOString(),
    subagentProviders: providersOf(ctx.subagents, wanted.providers),
    catalog: wanted.catalog ? await catalogOf(ctx.llm) : [],
    shell: shellOf(ctx, caller),
    limits: limitsOf(ctx.subagents),
    language: userLanguage(),
  }
}

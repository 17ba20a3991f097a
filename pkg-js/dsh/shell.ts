// Runs a command of the plugin's own as DSH runs one of the lead's.
//
// The shell tool itself would make the lead's workspace the sandbox root, and leave a worktree read-only. So the call
// goes through DSH's hooks, guards and approval as far as the tool, and DSH's shell service then runs it in the folder.

import { randomUUID } from 'node:crypto'
import { stripVTControlCharacters } from 'node:util'
import type { CommandEnd } from '../../generated/core.js'
import { blocks, textOf } from './messages.ts'
import type { Agent, Context } from './types.ts'

/** DSH lowers it to the most that it allows a command. */
const TIMEOUT_MS = 600_000
const OUTPUT_BYTES = 2 ** 20

const serviceOf = (ctx: Context, lead: Agent) => lead.ctx.get('shell') ?? ctx.get('shell')

/** The name of the lead's shell tool. */
export const shellOf = (ctx: Context, lead: Agent) =>
  serviceOf(ctx, lead) && ['bash', 'pwsh'].find((name) => ctx.get('tools')?.get?.(name, lead))

/** Why the lead may not run this command. Nothing runs. The user can be asked only during the lead's turn. */
export async function refusalOf(ctx: Context, lead: Agent, name: string, command: string, signal: AbortSignal) {
  const callId = `swarm-check-${randomUUID()}`
  let isAllowed = false
  const stopListening = ctx.on('tools/execute', async (call, next) => {
    if (call.callId !== callId) return next()
    isAllowed = true
    const message = 'The swarm plugin runs this command in its worktrees.'
    return { isError: true, error: { message }, content: blocks(message) }
  })
  try {
    const args = { command, description: "Check the edits of a swarm's workers" }
    // With a parent it counts as a call from inside a tool, which code mode allows.
    const result = await ctx.tools.execute({ callId, name, arguments: args, agent: lead, parent: Symbol(), signal })
    return isAllowed ? undefined : textOf(result.content)
  } finally {
    stopListening()
  }
}

export interface Command {
  command: string
  /** Where it runs, and all that the sandbox lets it write to. */
  folder: string
  env: Record<string, string>
  /** Stands in for an agent's id in its processes, so that they can be found after a crash. */
  owner: string
  signal: AbortSignal
}

export async function runCommand(ctx: Context, lead: Agent, given: Command): Promise<CommandEnd> {
  const { command, folder, env, owner, signal } = given
  const shell = serviceOf(ctx, lead)
  if (!shell) throw new Error('DSH has no shell.')
  const policy = ctx.get('sandboxPolicy')?.resolve({ session: lead.session })
  const spec = shell.resolve({
    command,
    workdir: folder,
    timeoutMs: TIMEOUT_MS,
    stdoutMaxBytes: OUTPUT_BYTES,
    env,
    dshEnv: { DSH_SHELL: '1', DSH_SESSION_ID: owner },
    signal,
    ...(policy && { sandboxPolicy: { ...policy, workspaceRoot: folder } }),
  })
  const result = await (shell.execute ? (await shell.execute(spec)).result() : shell.run(spec))
  signal.throwIfAborted()
  const output = stripVTControlCharacters(`${result.stdout.text}\n${result.stderr.text}`)
  if (result.sandbox?.runnerFailed) throw new Error(`DSH's sandbox failed: ${output.trim()}`)
  return {
    command,
    output,
    exitCode: result.exitCode ?? undefined,
    timedOutAfter: result.timedOut ? result.timeoutMs : undefined,
  }
}

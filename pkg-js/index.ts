// The plugin as DSH loads it.

import { isDeepStrictEqual } from 'node:util'
import { reportMissing, type Surface } from '../generated/core.js'
import { Jobs } from './commands/job.ts'
import { loadWasm, surfaceOf } from './core.ts'
import { fatalGapOf, REQUIRED_SERVICES } from './dsh/features.ts'
import { describe } from './dsh/messages.ts'
import { keepPlaceholders } from './dsh/placeholders.ts'
import { watchSettings } from './dsh/settings.ts'
import { isTaken, rememberName, USUAL_NAME } from './dsh/tool-names.ts'
import type { Context } from './dsh/types.ts'
import { Swarm } from './swarm.ts'
import { deliverMail } from './teams/mail.ts'
import { equipLeads } from './teams/tools.ts'
import { relayTypedMessages } from './teams/typed.ts'
import { batchTool } from './tools/batch.ts'
import { guideLeads, registerCommand } from './tools/command.ts'
import { keepBatchesAlone } from './tools/exclusive.ts'
import { announceInterruptedRuns } from './tools/recovery.ts'
import { resultsTool } from './tools/results.ts'
import { serveGui } from './web/routes.ts'

export { Config } from './dsh/settings.ts'
export const name = 'swarm'

export function apply(ctx: Context, config?: object) {
  loadWasm(ctx)
  let settings: unknown
  let surface: Surface | undefined
  let swarm: Swarm | undefined
  let mounted: { dispose(): Promise<void> }[] | undefined
  let remounting: Promise<unknown> | undefined

  // DSH refuses to start while a plugin waits for a service, so the waiting is left to a scope of our own.
  const mount = () => {
    mounted = [
      ctx.inject(REQUIRED_SERVICES, (ctx) => {
        swarm = surface && register(ctx, settings, surface, () => surface?.batchTool.description ?? '')
      }),
    ]
    if (surface?.command) mounted.push(registerCommand(ctx, surface.command, () => swarm))
  }

  watchSettings(ctx, config, surfaceOf, (given) => {
    const changed = withFreeName(ctx, given, surface?.batchTool.name)
    const [before, after] = [surface, surfaceOf(changed)]
    ;[settings, surface] = [changed, after]
    if (!mounted) return mount()
    if (isDeepStrictEqual(registered(before), registered(after))) return swarm?.core.configure(changed)
    remounting = Promise.resolve(remounting)
      .then(() => Promise.all(mounted?.map((scope) => scope.dispose()) ?? []))
      .then(mount)
  })
  serveGui(ctx, () => ({ surface, swarm }))
}

/** The batch tool's description names limits, but DSH reads it anew for each request, so runs need not pause for it. */
const registered = (surface?: Surface) => surface && { ...surface, batchTool: surface.batchTool.name }

/** Under another tool's name, ours would be lost or would hide that one. */
function withFreeName(ctx: Context, settings: unknown, own?: string) {
  const name = surfaceOf(settings)?.batchTool.name
  if (!name || !isTaken(ctx, name, own)) return settings
  console.warn(`dsh-swarm-wasm: toolName ${name} is another tool's name, so the tool is called ${USUAL_NAME}.`)
  return { ...Object(settings), toolName: USUAL_NAME }
}

function register(ctx: Context, settings: unknown, surface: Surface, description: () => string) {
  const home = ctx.get('dshHomePath')?.('swarm')
  if (!home || fatalGapOf(ctx)) {
    console.warn(`dsh-swarm-wasm: ${reportMissing([fatalGapOf(ctx) ?? 'subagents'], 'en')}`)
    return undefined
  }
  const swarm = new Swarm(ctx, home, settings)
  // One effect, which is undone last to first: the listeners stay until the workers have stopped.
  ctx.effect(() => [...swarm.listen(), ...keepBatchesAlone(ctx, swarm.core), () => swarm.unload()])
  if (surface.teams)
    ctx.effect(() => [...equipLeads(ctx, swarm.teams), ...deliverMail(ctx, swarm), ...relayTypedMessages(ctx, swarm)])
  const jobs = new Jobs(swarm, surface.batchTool.name)
  const tools = [batchTool(swarm, surface.batchTool.name, description, jobs), resultsTool(swarm, surface.resultsTool)]
  keepPlaceholders(ctx, tools)
  for (const tool of tools) ctx.tools.register(tool)
  rememberName(ctx, surface.batchTool.name).catch((error) => ctx.logger.warn(`swarm: ${describe(error)}`))
  announceInterruptedRuns(ctx, swarm)
  if (surface.command) ctx.effect(() => guideLeads(ctx, swarm, jobs))
  if (surface.announcement) {
    ctx.systemPrompt.section({ name: `tool:${surface.batchTool.name}`, order: 115.5, text: surface.announcement })
  }
  return swarm
}

import { isShell } from '../../generated/core.js'
import type { Core } from '../core.ts'
import type { Context } from '../dsh/types.ts'
import type { Tickets } from '../tickets.ts'

/** Queues workers' shell commands. It goes first, so that the wait does not count toward a command's time limit. */
export const queueShellCommands = (ctx: Context, core: Core, tickets: Tickets) =>
  ctx.on(
    'tools/execute',
    async ({ agent, name, signal }, next) => {
      if (!agent || !isShell(name) || !core.ask((engine) => engine.owns(agent.id))) return next()
      const ticket = tickets.next()
      try {
        await tickets.wait(ticket, signal, () => core.send({ commandMade: { ticket, agent: agent.id } }))
        return await next()
      } finally {
        core.send({ commandEnded: { ticket } })
      }
    },
    { prepend: true },
  )

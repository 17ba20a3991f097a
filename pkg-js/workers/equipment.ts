import type { Start } from '../../generated/core.js'
import type { Core } from '../core.ts'
import type { Agent } from '../dsh/types.ts'

const OUTERMOST = { prepend: true }

/** Gives a worker its model, tools and prompt. DSH forgets all three when it reopens a child, so this runs each time. */
export function equip({ ctx }: Agent, { access, model }: Start, parent: string, core: Core) {
  ctx.tools.guard((call) => core.ask((host) => host.toolRefusal(access, call.name, call.arguments, parent)))
  // Code that a model runs in code mode can reach the file system without any tool.
  if (access !== 'full') ctx.tools.presentAs?.('native')

  ctx.on(
    'system-prompt/assemble',
    async (_assembly, _context, next) => {
      const assembly = await next()
      if (access === 'none') {
        const text = core.ask((host) => host.plainSystemPrompt())
        return { ...assembly, tools: [], contexts: [], sections: [{ name: 'swarm:plain', text }] }
      }
      const names = assembly.tools.map((tool) => tool.name)
      const withheld = core.ask((host) => host.withheldTools(access, names))
      return {
        ...assembly,
        tools: assembly.tools.filter((tool) => !withheld.includes(tool.name)),
        sections: assembly.sections.filter((section) => !withheld.some((tool) => section.name === `tool:${tool}`)),
      }
    },
    OUTERMOST,
  )

  if (access === 'none') {
    // Leaves out what other plugins add to a step, such as AGENTS.md and the skill catalog.
    ctx.on(
      'agent/pre-step',
      async ({ messages }, next) => {
        const decision = await next()
        return decision.kind === 'enter' ? { ...decision, messages } : decision
      },
      OUTERMOST,
    )
  }

  if (model) {
    ctx.on(
      'agent/request',
      async (_step, next) => {
        const { reasoningEffort: _effort, maxTokens: _maxTokens, ...rest } = await next()
        return { ...rest, ...model }
      },
      OUTERMOST,
    )
  }
}

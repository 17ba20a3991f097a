import { failureInstruction, type Start } from '../../generated/core.js'
import type { Core } from '../core.ts'
import { blocks } from '../dsh/messages.ts'
import type { Agent } from '../dsh/types.ts'

const OUTERMOST = { prepend: true }

/** Gives a worker its model, tools and prompt. DSH forgets all three when it reopens a child, so this runs each time. */
export function equip({ ctx }: Agent, { access, model, prompt, role }: Start, parent: string, core: Core) {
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
      const sections = assembly.sections.filter(({ name }) => !withheld.some((tool) => name === `tool:${tool}`))
      return {
        ...assembly,
        tools: assembly.tools.filter((tool) => !withheld.includes(tool.name)),
        // DSH fills placeholders in a section, but not in a variable's value, so the role's text stays text.
        sections: [...sections, { name: 'swarm:role', text: role ? '{{swarm_role}}' : failureInstruction() }],
        variables: { ...assembly.variables, swarm_role: role },
      }
    },
    OUTERMOST,
  )

  let isFirstStep = true
  ctx.on(
    'agent/pre-step',
    async ({ messages: claimed }, next) => {
      // A step without messages ends the turn with no request.
      if (prompt === undefined) return { kind: 'enter', messages: [] }
      const decision = await next()
      if (decision.kind !== 'enter') return decision
      // A plain worker goes without what other plugins add, such as AGENTS.md and the skill catalog.
      const messages = access === 'none' ? claimed : decision.messages
      const own = isFirstStep && messages.findLast(({ source }) => source.senderSessionId === parent)
      isFirstStep = false
      // DSH 0.2 opens it with "Agent … sent a message", which names the wrong sender and invites a reply by tool.
      return { ...decision, messages: messages.map((it) => (it === own ? { ...it, content: blocks(prompt) } : it)) }
    },
    OUTERMOST,
  )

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

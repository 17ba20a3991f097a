import { failureInstruction, type Model, type Start } from '../../generated/core.js'
import { blocks, isTyped } from '../dsh/messages.ts'
import type { Agent, Message } from '../dsh/types.ts'
import { limitAccess, OUTERMOST } from './limits.ts'

/** Gives a worker its model, tools and prompt. DSH forgets all three when it reopens a child, so this runs each time. */
export function equip(agent: Agent, { access, model, prompt, role }: Start) {
  limitAccess(agent, access)
  givePrompt(agent, prompt)
  if (access !== 'none') giveRole(agent, role ?? failureInstruction())
  if (model) giveModel(agent, model)
}

/** DSH wraps a task in words of its own, which name the wrong sender or ask for the answer by `send_message`. */
function givePrompt({ ctx, session }: Agent, prompt: string | undefined) {
  const isTask = ({ source }: Message) =>
    source.kind === 'user' || source.senderSessionId === session.header.parentSession
  let isFirstStep = true
  ctx.on(
    'agent/pre-step',
    async ({ messages: claimed }, next) => {
      // A step without messages ends the turn with no request.
      if (prompt === undefined) return { kind: 'enter', messages: [] }
      const decision = await next()
      if (decision.kind !== 'enter' || !isFirstStep) return decision
      isFirstStep = false
      const task = claimed.findLast((it) => isTask(it) && !isTyped(it))?.id
      const messages = decision.messages.map((it) => (it.id === task ? { ...it, content: blocks(prompt) } : it))
      return { ...decision, messages }
    },
    OUTERMOST,
  )
}

function giveRole({ ctx }: Agent, role: string) {
  ctx.on(
    'system-prompt/assemble',
    async (_assembly, _context, next) => {
      const assembly = await next()
      return {
        ...assembly,
        // DSH fills placeholders in a section, but not in a variable's value, so the role's text stays text.
        sections: [...assembly.sections, { name: 'swarm:role', text: '{{swarm_role}}' }],
        variables: { ...assembly.variables, swarm_role: role },
      }
    },
    OUTERMOST,
  )
}

function giveModel(agent: Agent, model: Model) {
  // Releases that have `agent.model` let a request listener change only the other controls.
  const { maxTokens, ...selection } = model
  agent.model?.select(selection)
  agent.ctx.on(
    'agent/request',
    async (_step, next) => {
      const { maxTokens: _maxTokens, ...request } = await next()
      if (agent.model) return { ...request, ...(maxTokens && { maxTokens }) }
      const { reasoningEffort: _effort, ...rest } = request
      return { ...rest, ...model }
    },
    OUTERMOST,
  )
}

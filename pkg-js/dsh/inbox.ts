import { codeOf, message, SOURCE } from './messages.ts'
import { eventsOf } from './sessions.ts'
import type { Agent, Message } from './types.ts'

/** Later releases throw when an agent that is shutting down gets a message. It would never have read it. */
export function deliver(agent: Agent, how: 'steer' | 'inject', message: Message) {
  try {
    agent[how](message)
  } catch (error) {
    if (codeOf(error) !== 'AGENT_CLOSED') throw error
  }
}

/**
 * Takes back a message as it is inserted. DSH wakes an idle agent all the same, for a turn that finds nothing to do,
 * and forgets to wake it for whatever arrives during that turn: a team's reply, or even the user's prompt.
 */
export function withdraw(agent: Agent, id: string) {
  agent.inbox.remove(id)
  if (agent.status !== 'idle') return
  const wakeIfForgotten = () => {
    const last = eventsOf(agent.session).findLast((event) => event.type === 'turn/end')
    if (agent.status !== 'idle' || !agent.inbox.hasPending || last?.data.reason.kind !== 'completed') return
    const bell = message('Wake up.', { kind: SOURCE })
    // The new turn claims its messages at once, so this one must be gone before the call returns.
    const stopListening = agent.ctx.on('agent/inbox/inserted', () => agent.inbox.remove(bell.id))
    agent.followup(bell)
    stopListening()
  }
  void Promise.resolve()
    .then(() => agent.whenIdle())
    .then(wakeIfForgotten)
    .catch(() => 'The agent has left the process.')
}

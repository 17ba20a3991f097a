import { steeringNote } from '../../generated/core.js'
import { deliver } from '../dsh/inbox.ts'
import { message, SOURCE } from '../dsh/messages.ts'
import type { Agent, Message } from '../dsh/types.ts'

/** Moving a message inserts it once more. */
const moved = new Set<string>()

/** Gives a worker what the user typed at its next step. DSH would keep it until the task is done. */
export function steer(agent: Agent, typed: Message) {
  if (moved.has(typed.id)) return
  // DSH is still in the middle of inserting it.
  queueMicrotask(() => {
    if (!agent.inbox.remove(typed.id)) return
    moved.add(typed.id)
    deliver(agent, 'steer', typed)
    moved.delete(typed.id)
    deliver(agent, 'inject', message(steeringNote(), { kind: SOURCE }))
  })
}

import { type Reply, replyText } from '../../generated/core.js'
import { userLanguage } from '../dsh/language.ts'
import { workspaceOf } from '../dsh/sessions.ts'
import type { Agent } from '../dsh/types.ts'
import type { Swarm } from '../swarm.ts'

/** The one way from a reply to its words. */
export const say = ({ core }: Swarm, reply: Reply) => core.ask((engine) => replyText(engine, reply, userLanguage()))

/** Thrown by a command that has changed nothing. */
export const refusal = (swarm: Swarm, reply: Reply) => new Error(say(swarm, reply))

/** The run that a command names. Use it at once: the next reading of it may change it. */
export async function runNamed(swarm: Swarm, agent: Agent, id: string) {
  const store = swarm.stores.of(workspaceOf(agent))
  const run = await store.read(id)
  if (run) return run
  const runElsewhere = await swarm.stores.elsewhere(store, id)
  throw refusal(swarm, runElsewhere ? { runElsewhere } : { unknownRun: { run: id } })
}

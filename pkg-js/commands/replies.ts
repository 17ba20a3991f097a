import { type Coded, type Reply, replyText } from '../../generated/core.js'
import { userLanguage } from '../dsh/language.ts'
import { describe } from '../dsh/messages.ts'
import { workspaceOf } from '../dsh/sessions.ts'
import type { Agent } from '../dsh/types.ts'
import { redact } from '../redact.ts'
import type { Swarm } from '../swarm.ts'
import { word } from '../words/index.ts'
import { dataOf, withData } from '../words/refusal.ts'

export const isInTerminal = ({ ctx }: Swarm) => Boolean(ctx.get('headlessStartup'))

/** A terminal gets the core's own words, which name a setting by the key that its user edits. */
const inGui = (swarm: Swarm, kind: 'causes' | 'refusals', coded?: Coded) =>
  coded && !isInTerminal(swarm) ? word(userLanguage(), kind, coded) : undefined

/** The one way from a reply to its words. */
export const say = (swarm: Swarm, reply: Reply) =>
  swarm.core.ask((engine) =>
    replyText(engine, reply, userLanguage(), (json) => inGui(swarm, 'causes', JSON.parse(json))),
  )

/** The one way from an error to the user's words for it. */
export const sayWhy = (swarm: Swarm, error: unknown) =>
  redact(inGui(swarm, 'refusals', dataOf(error) ?? { other: describe(error) }) ?? describe(error))

/** Thrown by a command that has changed nothing. */
export function refusal(swarm: Swarm, reply: Reply) {
  const said = say(swarm, reply)
  return withData(new Error(said), { said })
}

/** The run that a command names. Use it at once: the next reading of it may change it. */
export async function runNamed(swarm: Swarm, agent: Agent, id: string) {
  const store = swarm.stores.of(workspaceOf(agent))
  const run = await store.read(id)
  if (run) return run
  const runElsewhere = await swarm.stores.elsewhere(store, id)
  throw refusal(swarm, runElsewhere ? { runElsewhere } : { unknownRun: { run: id } })
}

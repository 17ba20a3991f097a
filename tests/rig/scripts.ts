import type { ScriptedModel } from '../model/server.ts'
import type { Answer, Reply, Request, Script } from '../model/types.ts'

/** Both hosts give root sessions this prefix, and subagents a bare UUID. */
export const isLead = (request: Request) => request.agentId.startsWith('session-')

export const call = (name: string, args: object | string = {}): Answer => ({ toolCalls: [{ name, arguments: args }] })

/** Several calls in one reply. */
export const together = (...calls: Answer[]): Answer => ({ toolCalls: calls.flatMap((one) => one.toolCalls ?? []) })

export const roleOf = (request: Request) => request.system.match(/You are the role "(.*?)" in/)?.[1]

/**
 * One agent's replies in order, and "done" after the last. The place in the list comes from the request's history,
 * so each agent starts at the top and a request that is sent again gets the same step.
 */
export const steps =
  (list: (Reply | Script)[]): Script =>
  (request) => {
    const step = list[request.step] ?? 'done'
    return typeof step === 'function' ? step(request) : step
  }

/** The lead takes the given steps, and every other agent follows `worker`. */
export const lead =
  (list: (Reply | Script)[], worker: Script = (request) => `Answer to: ${taskOf(request)}`): Script =>
  (request) =>
    (isLead(request) ? steps(list) : worker)(request)

/** What users and parents wrote to this agent, without the context that DSH adds as user messages. */
export const promptsOf = (request: Request) =>
  request.messages
    .filter(
      ({ role, text }) => role === 'user' && !/^(<system-reminder>|Current runtime context|Time sampled)/.test(text),
    )
    .map((message) => message.text)

/** The latest of those: a worker's task, or the prompt that resumed it. */
export const taskOf = (request: Request) => promptsOf(request).at(-1) ?? ''

export const toolResultsOf = (request: Request) =>
  request.messages.filter((message) => message.role === 'tool').map((message) => message.text)

export const leadLog = (model: ScriptedModel) => model.log.filter((entry) => isLead(entry.request))

export const workerLog = (model: ScriptedModel) => model.log.filter((entry) => !isLead(entry.request))

/** The tool results in the latest request of a lead, oldest first. */
export function leadSaw(model: ScriptedModel) {
  const latest = leadLog(model).at(-1)
  if (!latest) throw new Error('No lead has sent a request')
  return toolResultsOf(latest.request)
}

/** A reply that never comes. */
export const never = () => new Promise<never>(() => {})

// Reshapes DSH 0.2.1 as DSH's upgrade guides describe the releases up to 0.2.3. Each function names its guides.
// With `isEarly`, the sandbox does not follow a child yet, as before 0.2.2-rc.5.

import { writeFileSync } from 'node:fs'
import { join } from 'node:path'

export const inject = ['sandboxPolicy', 'subagents', 'systemPrompt', 'tools', 'workingDirectory']

/** Replaces a method of a service. The replacement gets the original, bound, as its first argument. */
function wrap(service, name, replacement) {
  const prototype = Object.getPrototypeOf(service)
  const original = prototype[name]
  prototype[name] = function (...args) {
    return replacement.call(this, original.bind(this), ...args)
  }
}

/** subagent-activation-options, subagent-service-methods, subagent-runtime-ownership, subagent-names */
function reshapeSubagents({ subagents }) {
  wrap(subagents, 'startActivation', (start, { parent, prompt, agentOptions, cwd, request: _, ...spec }) =>
    start({ ...spec, request: { parent, prompt, agentOptions, cwd } }),
  )
  wrap(subagents, 'sendMessage', async (send, sender, target, ...rest) => {
    const catalog = sender.session.snapshotEvents().filter(({ type }) => type === 'subagent/catalog')
    if (!JSON.stringify(catalog).includes(target)) throw new Error('subagent is absent from its creator catalog')
    return send(sender, target, ...rest)
  })
  Object.assign(Object.getPrototypeOf(subagents), {
    list: undefined,
    listChildren: undefined,
    drainChildren: undefined,
    rootOf: (agent) => agent,
    namesOf: () => ({ parent: 'lead' }),
  })
}

/** subagent-initial-task-source */
function signTasks(agent) {
  const { origin, parentSession } = agent.session.header
  if (origin !== 'subagent') return
  const followup = agent.followup.bind(agent)
  agent.followup = (message) =>
    followup({
      ...message,
      source: { kind: 'agent-message', form: 'relay', senderSessionId: parentSession },
      content: [{ type: 'text', text: 'Agent lead sent a message: ' }, ...message.content],
    })
}

/** session-model-selection */
function fixModels(agent) {
  let selected
  let expected
  agent.model = { select: (selection) => (selected = selection) }
  agent.ctx.on('agent/request', async (_step, next) => {
    const { reasoningEffort, ...rest } = await next()
    expected = { ...rest, ...(selected ?? (reasoningEffort && { reasoningEffort })) }
    return expected
  })
  const prepare = agent.prepareRequest.bind(agent)
  agent.prepareRequest = async (...args) => {
    const prepared = await prepare(...args)
    if (prepared.config.model !== expected.model) throw new Error('agent/request cannot change the model')
    return prepared
  }
}

/** conditional-tools */
function takeToolsOutOfAssemblies(ctx) {
  const declared = new WeakMap()
  ctx.on(
    'internal/dispatch',
    (_mode, name, [assembly, context]) => {
      if (name !== 'system-prompt/assemble') return
      declared.set(context, assembly.tools)
      delete assembly.tools
    },
    { global: true },
  )
  wrap(ctx.systemPrompt, 'assemble', async (assemble, context = {}) => ({
    ...(await assemble(context)),
    tools: declared.get(context),
  }))
}

/** tool-executor-plugins, tool-registry-roots, apply-patch-default-on */
function reshapeTools(ctx) {
  const prototype = Object.getPrototypeOf(ctx.tools)
  const { presentAs } = prototype
  prototype.presentAs = undefined
  prototype.setRoot = function () {
    return presentAs.call(this, 'native')
  }
  ctx.tools.register({
    name: 'apply_patch',
    description: 'Adds the files that a patch names',
    parameters: { type: 'object', properties: { input: { type: 'string' } } },
    output: { schema: { type: 'string' }, render: (_args, text) => [{ type: 'text', text }] },
    async execute({ input }, { agent }) {
      for (const [, path] of input.matchAll(/^\*\*\* Add File: (.+)$/gm)) {
        writeFileSync(join(ctx.workingDirectory.get(agent.session), path), '')
      }
      return 'Patched'
    },
  })
}

/** workspace-write-boundary-follows-root */
function moveSandboxes(ctx) {
  wrap(ctx.sandboxPolicy, 'resolve', (resolve, request) => ({
    ...resolve(request),
    ...(request?.session && { workspaceRoot: ctx.workingDirectory.get(request.session) }),
  }))
}

/** agent-closed-admission. Here the lead is always closing when a team rings for it. */
function closeToBells(agent) {
  const steer = agent.steer.bind(agent)
  agent.steer = (message) => {
    if (message.source.bell) throw Object.assign(new Error('the agent is closed'), { code: 'AGENT_CLOSED' })
    steer(message)
  }
}

export function apply(ctx, { isEarly } = {}) {
  reshapeSubagents(ctx)
  takeToolsOutOfAssemblies(ctx)
  reshapeTools(ctx)
  if (!isEarly) moveSandboxes(ctx)
  const reshapeAgent = ({ agent }) => {
    for (const reshape of [signTasks, fixModels, closeToBells]) reshape(agent)
  }
  ctx.on('agent/created', reshapeAgent, { prepend: true })
}

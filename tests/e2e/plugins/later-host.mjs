// Reshapes the subagent service as DSH's upgrade guide for 0.2.2 describes it: flat fields, and fewer methods.

export const inject = ['subagents']

export function apply(ctx) {
  const service = Object.getPrototypeOf(ctx.subagents)
  const { startActivation } = service
  service.startActivation = function ({ parent, prompt, agentOptions, request: _, ...spec }) {
    return startActivation.call(this, { ...spec, request: { parent, prompt, agentOptions } })
  }
  service.list = undefined
  service.listChildren = undefined
  service.drainChildren = undefined
}

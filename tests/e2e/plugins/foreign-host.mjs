// Takes away the ways to start a subagent, as a future DSH might by renaming them.

export const inject = ['subagents']

export function apply(ctx) {
  const service = Object.getPrototypeOf(ctx.subagents)
  service.startActivation = undefined
  service.startContinuable = undefined
  ctx.provide('foreignHost', {})
}

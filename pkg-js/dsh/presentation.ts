import type { Agent, Disposer } from './types.ts'

/** In code mode DSH refuses a call from outside a program, and a program has a time limit. This lifts that for a while. */
export function allowDirectCalls(agent: Agent): Disposer {
  const isInCodeMode = Boolean(agent.ctx.tools.get?.('run_code', agent))
  return (isInCodeMode && agent.ctx.tools.presentAs?.('native')) || (() => {})
}

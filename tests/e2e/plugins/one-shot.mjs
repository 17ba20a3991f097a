// Two subagent providers of the one-shot kind, as ACP's is: `echo` repeats its prompt, and `late` is slow to start.

import { randomUUID } from 'node:crypto'
import { writeFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'

export const inject = ['subagents']

const provider = (name, start) => ({ name, capabilities: {}, inheritsParentContext: false, start })

export function apply(ctx) {
  ctx.subagents.registerProvider(
    provider('echo', async ({ prompt: [{ text }] }) => {
      const result = text.includes('fail')
        ? { stopReason: 'error', output: [], diagnostic: 'the echo broke' }
        : { stopReason: 'completed', output: [{ type: 'text', text: `Echo: ${text}` }] }
      return { id: randomUUID(), result: Promise.resolve(result), dispose: async () => {} }
    }),
  )
  ctx.subagents.registerProvider(
    provider('late', async () => {
      await sleep(8000)
      const { promise, resolve } = Promise.withResolvers()
      const dispose = async () => {
        writeFileSync('late-child-stopped', '')
        resolve({ stopReason: 'aborted', output: [] })
      }
      return { id: randomUUID(), result: promise, dispose }
    }),
  )
}

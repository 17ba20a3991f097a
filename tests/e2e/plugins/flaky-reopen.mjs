// Reopening a child fails once, as it does when its log cannot be read, if the workspace holds fail-next-reopen.

import { existsSync, rmSync } from 'node:fs'

export const inject = ['subagents']

export function apply(ctx) {
  const service = Object.getPrototypeOf(ctx.subagents)
  const method = service.sendMessage ? 'sendMessage' : 'followup'
  const original = service[method]
  service[method] = async function (...args) {
    if (!existsSync('fail-next-reopen')) return original.apply(this, args)
    rmSync('fail-next-reopen')
    throw Object.assign(new Error('subagent is unavailable'), { code: 'NOT_RESUMABLE' })
  }
}

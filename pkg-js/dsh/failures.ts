// A provider's failure as it may be stored and shown: without keys, and with fields that the core can read.

import type { Failure } from '../../generated/core.js'
import { redact, rememberKey } from '../redact.ts'
import type { Context } from './types.ts'

const DEFAULT_KEY_NAME = 'DEEPSEEK_API_KEY'
/** A burst of failures shares one look at the settings. */
const FRESH_MS = 1_000

let latest: { at: number; done: Promise<unknown> } | undefined

export function cleanFailure({ code, message, status, providerRetryAfterMs }: Failure): Failure {
  return {
    code: redact(String(code)),
    message: redact(String(message)),
    ...(status !== undefined && Number.isInteger(status) && status >= 0 && status < 1000 && { status }),
    ...(Number.isFinite(providerRetryAfterMs) && { providerRetryAfterMs }),
  }
}

/** Learns the keys that DSH's providers are set up with, where this DSH lets a plugin ask. Never rejects. */
export function learnKeys(ctx: Context) {
  if (!latest || performance.now() - latest.at > FRESH_MS) {
    latest = { at: performance.now(), done: resolveKeys(ctx).catch(() => {}) }
  }
  return latest.done
}

async function resolveKeys(ctx: Context) {
  const credentials = ctx.get('credentials')
  if (!credentials) return
  const providers = (ctx.get('settings')?.describe?.() ?? []).filter(({ ns }) => ns.startsWith('llm'))
  const named = JSON.stringify(providers.map(({ value }) => value)).matchAll(/"apiKeyEnv":"(\w+)"/g)
  for (const name of new Set([DEFAULT_KEY_NAME, ...Array.from(named, ([, name = '']) => name)])) {
    const found = await credentials.resolve(name)
    if (found) rememberKey(found.value)
  }
}

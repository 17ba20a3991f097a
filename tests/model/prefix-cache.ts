import { hash } from 'node:crypto'
import type { Request } from './types.ts'

export const tokensIn = (text: string) => Math.ceil(Buffer.byteLength(text) / 4)

/** A prefix hits once two earlier requests with it have had their first token. Prefixes end between messages. */
export class PrefixCache {
  #uses = new Map<string, number>()

  /** Prices a request as it arrives. Call `store` at its first token. */
  lookUp({ model, system, toolSpecs, messages }: Request) {
    const parts = [{ system, toolSpecs }, ...messages].map((part) => JSON.stringify(part))
    const keys: string[] = []
    const tokens = { input: 0, cached: 0 }
    for (const part of parts) {
      const key = hash('sha1', (keys.at(-1) ?? model) + part)
      keys.push(key)
      tokens[(this.#uses.get(key) ?? 0) >= 2 ? 'cached' : 'input'] += tokensIn(part)
    }
    const store = () => {
      for (const key of keys) this.#uses.set(key, (this.#uses.get(key) ?? 0) + 1)
    }
    return { ...tokens, store }
  }
}

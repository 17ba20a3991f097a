import { hash } from 'node:crypto'
import type { Request } from './types.ts'

const BLOCK_BYTES = 1024
/** DeepSeek says "some seconds". */
const TIME_TO_STORE_MS = 3000

export const tokensIn = (text: string) => Math.ceil(Buffer.byteLength(text) / 4)

/** As at DeepSeek, a prefix hits only some time after two requests with it have completed. Prefixes are whole blocks. */
export class PrefixCache {
  /** From when each prefix hits. It is never, after one request. */
  #ready = new Map<string, number>()

  /** Prices a request as it arrives. Call `store` when it has completed. */
  lookUp({ model, system, toolSpecs, messages }: Request, now: number) {
    const bytes = Buffer.from(JSON.stringify([system, toolSpecs, messages]))
    const keys: string[] = []
    for (let end = BLOCK_BYTES; end <= bytes.length; end += BLOCK_BYTES) {
      keys.push(hash('sha1', (keys.at(-1) ?? model) + bytes.toString('latin1', end - BLOCK_BYTES, end)))
    }
    const cached = (keys.filter((key) => (this.#ready.get(key) ?? Infinity) <= now).length * BLOCK_BYTES) / 4
    const store = (at: number) => {
      for (const key of keys) {
        const ready = this.#ready.get(key)
        this.#ready.set(key, ready === undefined ? Infinity : Math.min(ready, at + TIME_TO_STORE_MS))
      }
    }
    return { input: Math.ceil(bytes.length / 4) - cached, cached, store }
  }
}

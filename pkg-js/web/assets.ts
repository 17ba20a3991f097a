import { createHash } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { promisify } from 'node:util'
import { gzip } from 'node:zlib'
import { type Route, reply } from './http.ts'

/** A file of the package. Its path holds its hash, so a browser may keep it for ever. */
export function asset(base: string, name: string, type: string): Route {
  const content = readFileSync(new URL(`./${name}`, import.meta.url))
  const headers = { 'cache-control': 'private, max-age=31536000, immutable', vary: 'accept-encoding' }
  let zipped: Promise<Buffer<ArrayBuffer>> | undefined
  return {
    path: `${base}${createHash('sha256').update(content).digest('hex').slice(0, 12)}-${name}`,
    method: 'GET',
    async respond(request) {
      if (!request.headers.get('accept-encoding')?.includes('gzip')) return reply(content, type, headers)
      zipped ??= promisify(gzip)(content)
      return reply(await zipped, type, { ...headers, 'content-encoding': 'gzip' })
    },
  }
}

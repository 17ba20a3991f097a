// A real llama.cpp server with a small public model, behind a relay that counts what it is sent.

import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { createServer, request } from 'node:http'
import type { AddressInfo } from 'node:net'
import { text } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'
import { localModelPaths } from '../../tests/rig/build.ts'
import type { Row } from '../../tests/rig/hosts.ts'

/** What a call names as its `model`. */
export const LOCAL_ROUTE = 'local/smollm2'

export interface Relayed {
  body: string
  /** With this one, when it arrived. */
  inFlight: number
  arrivedAt: number
  endedAt?: number
}

async function listen(server = createServer()) {
  await once(server.listen(0, '127.0.0.1'), 'listening')
  return (server.address() as AddressInfo).port
}

export async function startLocalModel(slots: number) {
  const [program, model] = localModelPaths()
  const placeholder = createServer()
  const port = await listen(placeholder)
  await once(placeholder.close(), 'close')
  const options = `--host 127.0.0.1 --port ${port} --parallel ${slots} --ctx-size ${4096 * slots} --temp 0`
  const llama = spawn(program, ['--model', model, ...options.split(' ')], { stdio: 'ignore' })
  const url = `http://127.0.0.1:${port}`
  while (!(await fetch(`${url}/health`).catch(() => undefined))?.ok) {
    if (llama.exitCode !== null) throw new Error(`llama-server ended with code ${llama.exitCode}`)
    await sleep(200)
  }

  const log: Relayed[] = []
  let inFlight = 0
  const relay = createServer(async (incoming, response) => {
    const entry: Relayed = { body: await text(incoming), inFlight: ++inFlight, arrivedAt: performance.now() }
    log.push(entry)
    const onward = request(url + incoming.url, { method: incoming.method, headers: incoming.headers }, (reply) =>
      reply.pipe(response.writeHead(reply.statusCode!, reply.headers)),
    )
    onward.on('error', () => response.destroy()).end(entry.body)
    response.once('close', () => {
      inFlight--
      entry.endedAt = performance.now()
      onward.destroy()
    })
  })
  const local = {
    api: 'openai-completions',
    baseURL: `http://127.0.0.1:${await listen(relay)}/v1`,
    apiKeyEnv: 'DEEPSEEK_API_KEY',
    // With a smaller window, the adapter asks for one token.
    models: [{ id: 'smollm2', contextWindow: 16_384, maxTokens: 48 }],
  }
  return {
    url,
    log,
    /** The row of DSH's settings that adds the route. */
    row: { id: 'llm-pi-ai', config: { providers: { local } } } as Row,
    close() {
      relay.close().closeAllConnections()
      llama.kill()
    },
  }
}

// The releases after 0.2.1 cannot be pinned yet, so a plugin reshapes 0.2.1 as their upgrade guides describe.

import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import {
  call,
  headless,
  hosts,
  isLead,
  lead,
  leadSaw,
  never,
  parseEnvelope,
  promptsOf,
  roleOf,
  taskOf,
  together,
  toolResultsOf,
  web,
  workerLog,
} from '../rig/index.ts'
import { answer, batch, commitWorkspace, itemOf, plugin, resumeLastRun } from './support.ts'

const REGISTRY = '../home/profiles/headless/node_modules/@deepseek-ai/dsh-tool-registry-native'
const nativeRegistry = {
  [`${REGISTRY}/package.json`]: '{ "name": "@deepseek-ai/dsh-tool-registry-native", "type": "module" }',
  [`${REGISTRY}/index.js`]: 'export const apply = (ctx) => ctx.tools.setRoot({})',
}

const write = (file_path) => call('write', { file_path, content: 'new' })
const typed = (...types) => batch(types.map((type) => ({ item: type, type })))
const inProgram = ({ toolCalls: [{ name, arguments: args }] }) =>
  call('run_code', { code: `return await tools.${name}(${JSON.stringify(args)})`, description: 'Call' })
const requestsFor = (dsh, item) =>
  workerLog(dsh.model).flatMap(({ request }) => (itemOf(request) === item ? [request] : []))

describe.each(hosts.filter(({ name }) => name === '0.2'))('DSH $version, reshaped as later releases', (host) => {
  test('runs each type, isolates edits, resumes on another model and keeps a team going', async () => {
    const patch = '*** Begin Patch\n*** Add File: one.txt\n+1\n*** Add File: two.txt\n+2\n*** End Patch'
    const dsh = await headless(host, {
      plugins: [plugin('later-host')],
      permission: 'workspace-write',
      files: { 'a.txt': 'old' },
      script: lead(
        [
          typed('coder', 'explore', 'plain', 'fork'),
          batch(['kept', 'retried'], { isolation: 'worktree' }),
          resumeLastRun({ model: host.otherModel }),
          call('swarm_spawn', { roleName: 'scout' }),
          call('swarm_send_to', { to: 'scout', content: 'Are you there?' }),
          'Waiting',
        ],
        (request) => {
          const item = itemOf(request)
          if (roleOf(request)) return 'The scout is here'
          if (item === 'fork') return answer(request)
          if (item === 'retried' && request.step > 0 && request.model !== host.otherModel)
            return { status: 429, retryAfter: 36_000 }
          if (request.step > 0) return toolResultsOf(request).join('\n') || taskOf(request)
          if (/kept|retried/.test(item)) return together(write(`${item}.txt`), write(join(dsh.workspace, 'out.txt')))
          return together(call('apply_patch', { input: patch }), call('send_message', { agent: 'lead', message: 'Hi' }))
        },
      ),
    })
    commitWorkspace(dsh)
    expect(await dsh.run()).toMatchObject({ code: 0 })

    const [types, first, resumed] = leadSaw(dsh.model).slice(0, 3).map(parseEnvelope)
    expect(types.summary).toBe('completed: 4')
    expect(types.rows.slice(0, 3)).toMatchObject([
      { files: expect.stringMatching(/one.txt.*two.txt/), text: expect.stringContaining('Nothing was sent') },
      { text: expect.stringContaining('read-only') },
      { text: expect.stringContaining('no tools') },
    ])
    expect(promptsOf(requestsFor(dsh, 'coder')[0])[0]).toMatch(/^Do coder/)
    expect(requestsFor(dsh, 'explore')[0].tools).toContain('read')
    expect(requestsFor(dsh, 'explore')[0].tools).not.toContain('apply_patch')
    expect(requestsFor(dsh, 'plain')[0].tools).toEqual([])

    expect(first.run.status).toBe('paused')
    expect(resumed.summary).toBe('completed: 2')
    expect(resumed.rows[1]).toMatchObject({ edits: 'applied', agent_id: first.rows[1].agent_id })
    expect(readFileSync(join(dsh.workspace, 'retried.txt'), 'utf8')).toBe('new')
    expect(existsSync(join(dsh.workspace, 'out.txt'))).toBe(false)
    expect(workerLog(dsh.model).some(({ request }) => roleOf(request) === 'scout')).toBe(true)
  })

  test('starts no isolated worker where the sandbox would let it write only to the original', async () => {
    const dsh = await web(host, {
      plugins: [plugin('later-host')],
      rows: [{ id: 'later-host.mjs', config: { isEarly: true } }],
      permission: 'workspace-write',
      files: { 'a.txt': 'old' },
      script: lead([batch(2, { isolation: 'worktree' }), batch(2)], answer),
    })
    commitWorkspace(dsh)
    const session = await dsh.createSession()
    await session.prompt()
    const [isolated, shared] = leadSaw(dsh.model)
    expect(isolated).toContain('sandbox does not follow a worker')
    expect(parseEnvelope(shared).summary).toBe('completed: 2')
    expect(workerLog(dsh.model)).toHaveLength(2)
    expect((await session.command('/swarm')).text).toContain('sandbox does not follow a worker')
  })

  test('loses only the features whose API is gone, says which, and still stops and limits workers', async () => {
    const pending = [batch(['hangs', { item: 'explore', type: 'explore' }])]
    const dsh = await web(host, {
      plugins: [plugin('later-host'), plugin('poorer-host')],
      script(request) {
        if (isLead(request)) return request.step === 1 ? resumeLastRun()(request) : (pending.shift() ?? 'Noted')
        if (itemOf(request) === 'hangs') return never()
        return request.step % 2 ? toolResultsOf(request).at(-1) : write('b.txt')
      },
    })
    const session = await dsh.createSession()
    // The second Stop meets a reopened worker, for which later releases give no handle.
    for (const requests of [3, 4]) {
      await session.send()
      await dsh.until(() => workerLog(dsh.model).length === requests)
      await dsh.until(async () => (await session.runningChildren()).length === 1)
      await session.cancel()
      await session.turnEnd()
      await dsh.until(async () => dsh.model.inFlight === 0 && (await session.runningChildren()).length === 0)
    }
    pending.push(call('send_message', { agent_id: requestsFor(dsh, 'explore')[0].agentId, message: 'Write it' }))
    await session.prompt()
    await dsh.until(() => requestsFor(dsh, 'explore').length === 4)
    expect(toolResultsOf(requestsFor(dsh, 'explore')[3])).toEqual(Array(2).fill(expect.stringContaining('read-only')))
    expect(existsSync(join(dsh.workspace, 'b.txt'))).toBe(false)
    expect((await session.command('/swarm')).text).toMatch(/cannot hide tools.*live session's log.*no job service/s)
  })

  test('takes explore workers out of code mode, and refuses them where it cannot', async () => {
    const dsh = await headless(host, {
      plugins: [plugin('later-host')],
      toolsMode: host.codeMode,
      script: lead([inProgram(typed('explore', 'plain'))], answer),
    })
    await dsh.run()
    const [types] = leadSaw(dsh.model)
    expect(parseEnvelope(types).summary).toBe('completed: 1, failed: 1')
    expect(types).toContain('cannot take a worker out of code mode')
    expect(workerLog(dsh.model).map(({ request }) => itemOf(request))).toEqual(['plain'])

    expect((await dsh.run('/swarm')).stdout).toContain('cannot take a worker out of code mode')

    dsh.write(nativeRegistry)
    dsh.model.script = lead([inProgram(typed('explore', 'plain'))], answer)
    await dsh.run()
    expect(parseEnvelope(leadSaw(dsh.model)[0]).summary).toBe('completed: 2')
    expect(requestsFor(dsh, 'explore')[0].tools).toContain('read')
    expect(requestsFor(dsh, 'explore')[0].tools).not.toContain('run_code')
  })
})

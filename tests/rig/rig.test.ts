import { spawnSync } from 'node:child_process'
import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import {
  call,
  headless,
  hosts,
  lead,
  leadLog,
  leadSaw,
  never,
  steps,
  taskOf,
  toolResultsOf,
  until,
  web,
  workerLog,
} from './index.ts'

const workflow = (prompt) =>
  call('workflow', { meta: { name: 'one', description: 'One agent' }, script: `return agent('${prompt}')` })

describe.each(hosts)('the rig on DSH $version', (host) => {
  test('runs a lead and a worker in headless, and removes the plugin', async () => {
    const dsh = await headless(host, {
      files: { 'notes/a.txt': 'the needle' },
      script: lead(
        [workflow('Read it'), 'All read'],
        steps([{ ...call('read', { file_path: 'notes/a.txt' }), reasoning: 'Hm' }, (r) => toolResultsOf(r)[0]]),
      ),
    })
    expect(await dsh.run()).toMatchObject({ code: 0, stdout: 'All read\n' })
    expect(leadSaw(dsh.model)[0]).toContain('the needle')
    expect(workerLog(dsh.model).map(({ request }) => taskOf(request))).toEqual(['Read it', 'Read it'])
    expect(leadLog(dsh.model)[0].request.tools).toContain('swarm_batch')

    await dsh.removePlugin()
    await dsh.run()
    expect(leadLog(dsh.model).at(-1).request.tools).not.toContain('swarm_batch')
  })

  test('offers the code mode', async () => {
    const dsh = await headless(host, { install: false, toolsMode: host.codeMode })
    await dsh.run()
    expect(dsh.model.log[0].request.tools).toContain('run_code')
  })

  test('ends a command that outlives a killed host', async () => {
    const command = 'echo $$ > pid.tmp; mv pid.tmp pid; exec sleep 300'
    const dsh = await headless(host, { install: false, script: lead([call('bash', { command, description: 'Wait' })]) })
    const run = dsh.start()
    const file = join(dsh.workspace, 'pid')
    const pid = await until(() => existsSync(file) && Number(readFileSync(file, 'utf8')))
    expect(run.rss()).toBeGreaterThan(50e6)
    expect((await run.kill('SIGKILL')).signal).toBe('SIGKILL')
    // A zombie has ended, though it is listed until init reaps it.
    const alive = () => /^\s*[^Z\s]/.test(spawnSync('ps', ['-o', 'stat=', '-p', `${pid}`], { encoding: 'utf8' }).stdout)
    expect(alive()).toBe(true)
    await dsh.close()
    await expect.poll(alive).toBe(false)
  })

  test('plays each fault through both adapters', async () => {
    const dsh = await web(host, { install: false, gateway: true, rows: [{ id: 'llm-retry', disabled: true }] })
    const routes = [{ model: host.otherModel }, { provider: 'gateway', model: 'small' }]
    for (const route of routes) {
      const session = await dsh.createSession()
      await session.selectModel({ ...route, effort: 'low' })
      const endOf = async (reply) => {
        dsh.model.script = () => reply
        return (await session.prompt()).data.reason
      }
      expect(await endOf({ text: 'fine', reasoning: 'Hm' })).toEqual({ kind: 'completed' })
      expect(dsh.model.log.at(-1).request).toMatchObject({ agentId: session.id, model: route.model, effort: 'low' })
      expect(await endOf({ text: 'cut', finish: 'max-tokens' })).toEqual({ kind: 'max-tokens' })
      expect((await endOf({ status: 429, message: 'Slow down' })).error).toMatchObject({
        code: 'RATE_LIMIT',
        message: expect.stringContaining('Slow down'),
      })
      for (const fault of ['reset', 'break']) {
        expect((await endOf({ text: 'partial', fault })).error.code, fault).toBe('TRANSPORT')
      }
      expect((await endOf({ fault: 'malformed' })).error.message).toMatch(/malformed|JSON/)
    }
  })

  test('drives a web session through a question, a command, Stop and a crash', async () => {
    const questions = [{ id: 'q', question: 'Which?', options: [{ label: 'left' }, { label: 'right' }] }]
    const dsh = await web(host, {
      plugins: [join(import.meta.dirname, 'probe-plugin.mjs')],
      script: lead([call('ask_user_question', { questions }), workflow('Hang'), workflow('Hang again'), 'Back'], never),
    })
    const session = await dsh.createSession()
    expect(await session.command('/echo hi')).toEqual({ kind: 'success', text: 'hi' })

    await session.send()
    await (await dsh.nextQuestion()).answer([{ id: 'q', selected: ['right'] }])
    await until(() => dsh.model.inFlight === 1)
    expect(leadSaw(dsh.model)[0]).toContain('right')
    expect(await session.runningChildren()).toEqual([workerLog(dsh.model)[0].request.agentId])
    await session.cancel()
    expect((await session.turnEnd()).data.reason.kind).toBe('aborted')
    await expect.poll(() => session.runningChildren()).toEqual([])

    await session.send()
    await until(() => workerLog(dsh.model).length === 2)
    await dsh.restart()
    await session.prompt()
    const ends = (await session.events()).filter((event) => event.type === 'turn/end')
    expect(ends.map((event) => event.data.reason.kind)).toEqual(['aborted', 'interrupted', 'completed'])

    await dsh.updateSettings({ reasoningEffort: 'low' }, 'llm-deepseek')
    await (await dsh.createSession()).send()
    await dsh.nextQuestion()
    expect(leadLog(dsh.model).at(-1).request.effort).toBe('low')
  })
})

import { describe, expect, test } from 'vitest'
import { headless, hosts, lead, leadLog, promptsOf, web, workerLog } from '../rig/index.ts'
import { answer, batch, lastResult } from './support.ts'

/** What the lead was told since its last reply. */
function news(dsh) {
  const { messages } = leadLog(dsh.model).at(-1).request
  return promptsOf({ messages: messages.slice(messages.findLastIndex(({ role }) => role === 'assistant') + 1) }).join(
    '\n',
  )
}

describe.each(hosts)('/swarm on DSH $version', (host) => {
  test('runs a task in swarm mode in headless, and shows the runs', async () => {
    const dsh = await headless(host, { script: lead([batch(2)], answer) })
    await dsh.run('/swarm review {{both}} files')
    const [first] = leadLog(dsh.model)
    expect(promptsOf(first.request).join('\n')).toMatch(/review \{\{both\}\} files.*Swarm mode: .*ends with this task/s)
    expect(first.request.system).toContain('prefer one swarm_batch call')
    expect(JSON.stringify(workerLog(dsh.model)[0].request.messages)).not.toContain('Swarm mode')
    const { run } = lastResult(dsh)

    dsh.model.script = () => 'Shown'
    const requests = dsh.model.log.length
    const { stdout, code } = await dsh.run('/swarm')
    expect(stdout).toContain(`${run.id}  finished  A test (completed: 2)`)
    expect(stdout).toMatch(/Stored runs use \d+\.\d kB in /)
    expect([code, dsh.model.log.length]).toEqual([0, requests])
    await dsh.run('/swarming about')
    expect(news(dsh)).toBe('/swarming about')
  })

  test('holds the mode for one task, or for the session across a restart', async () => {
    const dsh = await web(host)
    const session = await dsh.createSession()
    await session.command('/swarm fix the tests')
    await session.turnEnd()
    expect(news(dsh)).toMatch(/fix the tests.*Swarm mode: /s)
    await session.prompt('Thanks')
    expect(news(dsh)).toBe('Thanks')

    expect((await session.command('/swarm on')).text).toContain('is on')
    await session.prompt('One')
    expect(news(dsh)).toContain('stays on')
    await dsh.restart('SIGTERM')
    await session.prompt('Two')
    expect(news(dsh)).toContain('still on')
    expect((await session.command('/swarm')).text).toBe('Swarm mode is on.\nNo runs in this workspace yet.')

    await session.command('/swarm OFF')
    await session.prompt('Three')
    expect(news(dsh)).toBe('Three\nSwarm mode is off. Work as usual.')
    await session.prompt('Four')
    expect(news(dsh)).toBe('Four')
    expect(leadLog(dsh.model)).toHaveLength(6)
  })
})

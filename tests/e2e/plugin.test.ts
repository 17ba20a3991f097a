import { execFileSync } from 'node:child_process'
import { cpSync, readFileSync } from 'node:fs'
import { basename, join } from 'node:path'
import { describe, expect, test } from 'vitest'
import {
  call,
  forcedPanicWasm,
  headless,
  hosts,
  lead,
  leadLog,
  leadSaw,
  never,
  parseEnvelope,
  repository,
  tarball,
  web,
} from '../rig/index.ts'
import { answer, batch, itemOf, lastResult, plugin, runFolders } from './support.ts'

const lastRequest = (dsh) => leadLog(dsh.model).at(-1).request

describe.each(hosts)('the plugin on DSH $version', (host) => {
  test('installs from a git URL, built by prepare', { timeout: 1_200_000 }, async () => {
    const commit = execFileSync('git', ['rev-parse', 'HEAD'], { cwd: repository, encoding: 'utf8' }).trim()
    const url = `git+file://${repository}#${commit}`
    const dsh = await headless(host, {
      install: [url, `--allow-build=dsh-swarm-wasm@${url}`],
      script: lead([batch(2)], answer),
    })
    await dsh.run()
    expect(lastResult(dsh).summary).toBe('completed: 2')
  })

  test('keeps stored runs when a newer version is installed over it', async () => {
    const refusesOne = (request) => (itemOf(request) === 'item-1' ? { status: 402 } : answer(request))
    const dsh = await headless(host, { install: [tarball()], script: lead([batch(2)], refusesOne) })
    await dsh.run()
    expect(lastResult(dsh).summary).not.toBe('completed: 2')

    const newer = 'tar xzf "$0" && cd package && npm pkg set version=99.0.0 && tar czf ../newer.tgz -C .. package'
    execFileSync('sh', ['-c', newer, tarball()], { cwd: dsh.workspace })
    await dsh.plugin('add', join(dsh.workspace, 'newer.tgz'))
    expect(JSON.parse(readFileSync(join(dsh.pluginDir, 'package.json'), 'utf8')).version).toBe('99.0.0')
    dsh.model.script = lead([batch([], { resume_run: basename(runFolders(dsh)[0]) })], answer)
    await dsh.run()
    expect(lastResult(dsh).summary).toBe('completed: 2')
  })

  test('obeys its names and switches, and refuses a wrong setting at load', async () => {
    const renamed = call('agent_swarm', batch(2).toolCalls[0].arguments)
    const dsh = await headless(host, {
      settings: { toolName: 'agent_swarm', commandName: null, announceToAgent: false },
      script: lead([renamed], answer),
    })
    await dsh.run('/swarm it')
    expect(lastResult(dsh).summary).toBe('completed: 2')
    expect(JSON.stringify(lastRequest(dsh))).not.toMatch(/swarm_batch|Swarm mode|prefer one/)

    dsh.model.script = () => 'Fine'
    dsh.configure({ settings: { enabled: false } })
    expect((await dsh.run()).code).toBe(0)
    expect(lastRequest(dsh).system + lastRequest(dsh).tools).not.toMatch(/swarm_/)

    for (const [settings, message] of [
      [{ maxAgents: 200_000 }, /maxAgents.*100000/s],
      [{ pacing: 'fast' }, /pacing.*adaptive/s],
      [{ maxConcurent: 4 }, /maxConcurent.*maxConcurrent/s],
    ]) {
      dsh.configure({ settings })
      expect((await dsh.run()).stderr).toMatch(message)
    }
  })

  test('applies changed settings while DSH runs', async () => {
    let changed: Promise<unknown> | undefined
    const worker = async (request) => {
      changed ??= dsh.updateSettings({ maxAgents: 2 })
      await changed
      return { text: answer(request), durationMs: 500 }
    }
    const dsh = await web(host, { script: lead([batch(2), batch(3)], worker) })
    await (await dsh.createSession()).prompt()
    expect(leadSaw(dsh.model)).toEqual([
      expect.stringContaining('<summary>completed: 2<'),
      expect.stringContaining('maxAgents (2)'),
    ])
    expect(JSON.stringify(lastRequest(dsh).toolSpecs)).toContain('up to 2, or 2 if')

    await dsh.updateSettings({ toolName: 'agent_swarm' })
    await (await dsh.createSession()).prompt()
    expect(lastRequest(dsh).tools.filter((tool) => /swarm_batch|agent_swarm/.test(tool))).toEqual(['agent_swarm'])
  })

  test('says so on a host that it cannot drive, and leaves DSH working', async () => {
    const dsh = await headless(host, { script: () => 'Fine' })
    dsh.configure({ plugins: [plugin('foreign-host')], rows: [{ id: 'swarm', inject: ['foreignHost'] }] })
    const { code, stdout, stderr } = await dsh.run()
    expect({ code, stdout }).toEqual({ code: 0, stdout: 'Fine\n' })
    expect(stderr).toContain('the plugin is off')
    expect(lastRequest(dsh).tools).not.toContain('swarm_batch')

    const gui = await web(host, { plugins: [plugin('foreign-host')], rows: [{ id: 'swarm', inject: ['foreignHost'] }] })
    expect((await (await gui.createSession()).command('/swarm go')).text).toContain('the plugin is off')
  })

  test('fails the call on a Rust panic, and the next call works', async () => {
    const dsh = await headless(host, {
      script: lead([batch(['early', 'panics', 'hangs']), batch(2), 'Alive'], (request) => {
        if (!/panics|hangs/.test(itemOf(request))) return answer(request)
        return itemOf(request) === 'hangs' ? never() : { text: 'FORCE_PANIC', durationMs: 1500 }
      }),
    })
    cpSync(forcedPanicWasm, join(dsh.pluginDir, 'lib/core.wasm'))
    expect(await dsh.run()).toMatchObject({ code: 0, stdout: 'Alive\n' })

    const [crashed, next] = leadSaw(dsh.model)
    expect(crashed).toMatch(/^Error: The swarm core crashed.*the panic was forced/s)
    expect(parseEnvelope(crashed).rows[0]).toMatchObject({ outcome: 'completed', text: 'Done early' })
    expect(parseEnvelope(next).summary).toBe('completed: 2')
    expect(dsh.model.inFlight).toBe(0)
  })

  test('leaves sessions that open and go on after it is removed', async () => {
    const dsh = await web(host, { script: lead([batch(2), 'Done', 'Still here'], answer) })
    const session = await dsh.createSession()
    await session.command('/swarm go')
    await session.turnEnd()
    await dsh.process.kill('SIGTERM')
    await dsh.removePlugin()
    await dsh.start()
    expect((await session.prompt()).data.reason.kind).toBe('completed')
    expect(lastRequest(dsh).tools).not.toContain('swarm_batch')
    expect(lastResult(dsh).summary).toBe('completed: 2')
  })
})

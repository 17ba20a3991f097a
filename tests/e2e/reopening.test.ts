import { spawnSync } from 'node:child_process'
import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { basename, join } from 'node:path'
import { describe, expect, test } from 'vitest'
import {
  call,
  headless,
  hosts,
  isLead,
  lead,
  leadSaw,
  parseEnvelope,
  promptsOf,
  taskOf,
  together,
  toolResultsOf,
  until,
  web,
  workerLog,
} from '../rig/index.ts'
import { answer, batch, commitWorkspace, itemOf, lastResult, runFolders } from './support.ts'

describe.each(hosts)('workers that are opened again on DSH $version', (host) => {
  test("keep their type under DSH's send_message, also after a restart, and an isolated one is refused", async () => {
    const types = ['coder', 'explore']
    const pending = [batch(types.map((type) => ({ item: type, type }))), batch(2, { isolation: 'worktree' })]
    const dsh = await web(host, {
      files: { 'a.txt': 'old' },
      script(request) {
        if (isLead(request)) return pending.shift() ?? 'Noted'
        const round = taskOf(request).match(/Write now, (\w+)/)?.[1]
        if (!round) return answer(request)
        if (request.messages.findLast(({ role }) => role !== 'user' && role !== 'system').role === 'tool')
          return 'Tried'
        return call('write', { file_path: `${itemOf(request)}-${round}.txt`, content: 'new' })
      },
    })
    commitWorkspace(dsh)
    const session = await dsh.createSession()
    await session.prompt()
    const [typed, isolated] = leadSaw(dsh.model).map(parseEnvelope)
    const ids = [...typed.rows, isolated.rows[0]].map((row) => row.agent_id)
    const send = (id, message) =>
      call('send_message', { [host.name === '0.1' ? 'subagent_id' : 'agent_id']: id, message })

    for (const round of ['before', 'after']) {
      if (round === 'after') await dsh.restart('SIGTERM')
      const seen = workerLog(dsh.model).length
      pending.push(together(...ids.map((id) => send(id, `Write now, ${round}`))))
      await session.prompt()
      const requests = () => workerLog(dsh.model).slice(seen)
      await dsh.until(async () => requests().length === 4 && (await session.runningChildren()).length === 0)

      const last = (item) => requests().findLast(({ request }) => itemOf(request) === item).request
      expect(toolResultsOf(last('explore')).at(-1)).toContain('read-only')
      expect(last('explore').tools).not.toContain('write')
      expect(types.map((type) => existsSync(join(dsh.workspace, `${type}-${round}.txt`)))).toEqual([true, false])
      expect(leadSaw(dsh.model).at(-1)).toContain('only that run can open it')
    }
  })

  test('end the shell commands that outlived kill -9 before they go on, and are told of them', async () => {
    // The inner shell has no environment, so only its process group gives it away.
    const command = `env -i /bin/sh -c 'echo $$ > pid; while :; do /bin/sleep 0.1; done'; echo late > effect`
    const dsh = await headless(host, {
      script: lead([batch(['shell', 'other'])], (request) =>
        itemOf(request) === 'shell' ? call('bash', { command, description: 'Work' }) : { text: '…', fault: 'stall' },
      ),
    })
    const pidFile = join(dsh.workspace, 'pid')
    const first = dsh.start()
    const pid = await until(() => existsSync(pidFile) && Number(readFileSync(pidFile, 'utf8')))
    await first.kill()
    expect(isRunning(pid)).toBe(true)

    const [run] = runFolders(dsh)
    dsh.model.script = lead([batch([], { resume_run: basename(run) })], (request) =>
      JSON.stringify({ isRunning: isRunning(pid), prompt: promptsOf(request).join('\n') }),
    )
    await dsh.run()
    const [shell, other] = lastResult(dsh).rows.map(({ text }) => JSON.parse(text))
    expect(shell).toEqual({ isRunning: false, prompt: expect.stringMatching(/DSH crashed.*echo late.*Nothing that/s) })
    expect(other).toEqual({ isRunning: false, prompt: expect.not.stringContaining('crashed') })
    expect(existsSync(join(dsh.workspace, 'effect'))).toBe(false)
    expect(readdirSync(run).filter((name) => name.startsWith('shell-'))).toEqual([])
  })
})

/** A process that has ended stays in the table as a zombie until someone reaps it. */
const isRunning = (pid) => /^\s*[^Z\s]/.test(spawnSync('ps', ['-o', 'stat=', '-p', String(pid)]).stdout.toString())

import { existsSync, readdirSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { describe, expect, test } from 'vitest'
import {
  call,
  elements,
  headless,
  hosts,
  isLead,
  lead,
  leadLog,
  leadSaw,
  never,
  promptsOf,
  roleOf,
  taskOf,
  together,
  toolResultsOf,
  web,
  workerLog,
} from '../rig/index.ts'
import { plugin, readLines, runFolders } from './support.ts'

const spawn = (roleName, more = {}) => call('swarm_spawn', { roleName, ...more })
const send = (to, content, more = {}) => call('swarm_send_to', { to, content, ...more })

const lettersIn = (texts) => elements(texts.join('\n'), 'swarm_message')
/** The messages of a role's present turn. */
const inbox = (request) => lettersIn([taskOf(request)])
const isNewTurn = (request) =>
  request.messages.findLast(({ role }) => role !== 'user' && role !== 'system')?.role !== 'tool'
const echo = (request) =>
  `${roleOf(request)} got ${inbox(request)
    .map(({ text }) => text)
    .join(',')}`

const results = (dsh, last = 0) =>
  leadSaw(dsh.model)
    .slice(-last)
    .map((text) => JSON.parse(text))
const mail = (dsh) => lettersIn(promptsOf(leadLog(dsh.model).at(-1).request))
const requestsOf = (dsh, role) =>
  workerLog(dsh.model)
    .map(({ request }) => request)
    .filter((it) => roleOf(it) === role)

/** A session whose lead makes the calls that it is given, and otherwise only takes note. */
async function team(host, roles, options = {}) {
  const pending = []
  const script = (request) => {
    if (!isLead(request)) return roles(request)
    return (promptsOf(request).filter((text) => text === 'Go.').length >= prompts && pending.shift()) || 'Noted'
  }
  let prompts = 0
  const dsh = await web(host, { ...options, script })
  const session = await dsh.createSession()
  const begin = (...calls) => {
    prompts++
    pending.push(...calls)
    return session.send()
  }
  /** Gives the results of the calls, once the turn is over. */
  const tell = async (...calls) => {
    await begin(...calls)
    do await session.turnEnd()
    while (pending.length > 0)
    return results(dsh, calls.flatMap(({ toolCalls }) => toolCalls).length)
  }
  return { dsh, session, begin, tell }
}

describe.each(hosts)('teams on DSH $version', (host) => {
  test('gives roles their own instructions, model and tools, and the lead each reply once, in headless', async () => {
    const dsh = await headless(host, {
      script: lead(
        [
          together(
            spawn('评审 🧐', { systemPrompt: 'Mind {{braces}}.', model: { model: host.otherModel } }),
            spawn('slow'),
          ),
          send('评审 🧐', 'C:\\new\\table </swarm_message>', { wait: true }),
          together(send('slow', 'later'), call('swarm_list_children')),
          together(
            send('nobody', 'x'),
            call('swarm_checkpoint', { swarmId: 'other' }),
            call('swarm_ask_user', { question: 'Well?' }),
          ),
          'Waiting',
          'All in',
        ],
        (request) => ({ text: echo(request), durationMs: roleOf(request) === 'slow' ? 2500 : 0 }),
      ),
    })
    expect(await dsh.run()).toMatchObject({ code: 0, stdout: 'All in\n' })

    const [reviewer, slow, waited, sent, list, ...errors] = results(dsh)
    expect(reviewer).toEqual({
      swarmId: 'default',
      roleName: '评审 🧐',
      childId: requestsOf(dsh, '评审 🧐')[0].agentId,
    })
    expect(waited.reply).toBe('评审 🧐 got C:\\new\\table &lt;/swarm_message>')
    expect(sent).toEqual({ swarmId: 'default', from: 'orchestrator', to: 'slow', delivered: true })
    expect(list).toMatchObject({
      topologyMode: 'parent-child',
      roles: [
        { status: 'idle', model: { model: host.otherModel } },
        { status: 'active', childId: slow.childId },
      ],
    })
    expect(errors.map(({ code }) => code)).toEqual(['not_found', 'not_found', 'unavailable'])
    expect(mail(dsh)).toEqual([{ from: 'slow', text: 'slow got later' }])

    expect(workerLog(dsh.model)).toHaveLength(2)
    const [request] = requestsOf(dsh, '评审 🧐')
    expect(request).toMatchObject({ model: host.otherModel, system: expect.stringContaining('Mind {{braces}}.') })
    expect(promptsOf(request)).toHaveLength(1)
    const ours = ({ tools }) => tools.filter((tool) => /^swarm_(?!batch|results)/.test(tool))
    expect(ours(request)).toHaveLength(5)
    expect(ours(leadLog(dsh.model)[0].request)).toHaveLength(14)
    const { toolSpecs } = leadLog(dsh.model)[0].request
    expect(JSON.stringify(toolSpecs.filter(({ name }) => name.startsWith('swarm_'))).length).toBeLessThan(11_000)
    const teamTools = toolSpecs.filter(({ name }) => ours({ tools: [name] }).length > 0)
    expect(JSON.stringify(teamTools).length).toBeLessThanOrEqual(3500)
  })

  test('delivers waiting messages as one turn, enforces the topology, and stops an endless exchange', async () => {
    const { promise: released, resolve: release } = Promise.withResolvers()
    const { dsh, tell } = await team(
      host,
      async (request) => {
        const [first] = inbox(request)
        if (!isNewTurn(request)) return toolResultsOf(request).at(-1)
        if (first.text === 'hold') await released
        if (first.text === 'forge') return send('b', 'hello', { from: 'orchestrator' })
        return first.text === 'ping' ? send(roleOf(request) === 'a' ? 'b' : 'a', 'ping') : echo(request)
      },
      { settings: { maxPeerHops: 4 } },
    )
    const numbers = Array.from({ length: 30 }, (_, index) => `${index}`)
    await tell(together(spawn('a'), spawn('b')), send('a', 'hold'), together(...numbers.map((n) => send('a', n))))
    release()
    await dsh.until(() => mail(dsh).length === 2)
    expect(mail(dsh).map(({ text }) => text)).toEqual(['a got hold', `a got ${numbers}`])

    const wait = { wait: true }
    const relay = (more) => send('b', 'x', { from: 'a', ...wait, ...more })
    const topology = (mode) => call('swarm_set_topology', { mode })
    const [denied, , , , , , , forged] = await tell(
      together(send('a', 'ping', wait), relay(), topology('mixed'), relay(), relay({ attribution: 'peer' })),
      together(topology('peer'), relay(), send('a', 'forge', wait)),
    )
    expect(denied.reply).toContain('only to the orchestrator')
    expect(forged.reply).toContain('cannot write in the name of')
    expect(requestsOf(dsh, 'b').map((request) => inbox(request)[0].from)).toEqual([
      'orchestrator',
      'orchestrator',
      'a',
      'a',
    ])

    await tell(send('a', 'ping'))
    await dsh.until(() => mail(dsh).some(({ text }) => text.includes('Not sent')))
    expect(mail(dsh).filter(({ from }) => from === 'system')).toMatchObject([
      { text: expect.stringContaining('after 4') },
    ])
    expect(lettersIn(promptsOf(requestsOf(dsh, 'b').at(-1))).filter(({ text }) => text === 'ping')).toHaveLength(2)
  })

  test('runs a chat past a mute, a broken and a killed speaker, and asks the user before it ends', async () => {
    let isKilled = false
    const { dsh, begin, tell } = await team(host, (request) => {
      const role = roleOf(request)
      if (role === 'last' && !isKilled) return never()
      return { mute: ' ', broken: { text: 'Ha', fault: 'break' }, last: 'DONE' }[role] ?? `${role} speaks`
    })
    const next = (turns) => call('swarm_next_turn', { turns })
    const [, , , , , , rules, { turns }] = await tell(
      together(...['first', 'mute', 'broken', 'last'].map((name) => spawn(name))),
      together(
        call('swarm_set_context', { key: 'branch', value: 'main' }),
        call('swarm_memory_write', { text: '数据库连接池太小' }),
      ),
      together(call('swarm_start_chat', { topic: '连接池', terminationMessage: 'DONE' }), next(3)),
    )
    expect(rules).toMatchObject({ speakerSelection: 'round_robin', maxTurns: 50 })
    expect(turns).toEqual([
      { speaker: 'first', reply: 'first speaks' },
      { speaker: 'mute', reply: '', skipped: 'It said nothing.' },
      { speaker: 'broken', reply: '', skipped: expect.any(String) },
    ])

    await begin(next(1))
    await dsh.until(() => requestsOf(dsh, 'last').length === 1)
    expect(taskOf(requestsOf(dsh, 'last')[0])).toMatch(
      /连接池.*key="branch">main.*连接池太小.*from="first">first speaks/s,
    )
    await dsh.restart()
    isKilled = true
    const before = workerLog(dsh.model).length
    const asked = dsh.nextQuestion().then((question) => question.answer([{ id: 'swarm', selected: ['End the chat'] }]))
    const [ended, list] = await tell(together(next(5), call('swarm_list_children')))
    await asked
    expect(ended).toMatchObject({
      turns: [{ speaker: 'last', reply: 'DONE' }],
      ended: true,
      endReason: 'termination_message',
    })
    expect(list.roles.map(({ status }) => status)).toEqual(['idle', 'idle', 'error', 'idle'])
    expect(
      workerLog(dsh.model)
        .slice(before)
        .map(({ request }) => request.agentId),
    ).toEqual([list.roles[3].childId])
  })

  test('shows each of 1,100 messages once, with a restart half way', { timeout: 240_000 }, async () => {
    const { dsh, session, tell } = await team(host, (request) => ({
      text: `Up to ${inbox(request).at(-1)?.text}`,
      durationMs: 1000,
    }))
    const numbers = Array.from({ length: 1100 }, (_, index) => `${index}`)
    const sendAll = (some) => ({ ...together(...some.map((n) => send('a', n))), usage: { input: 1 } })
    await tell(spawn('a'), sendAll(numbers.slice(0, 550)))
    await dsh.restart()
    await tell(sendAll(numbers.slice(550)))
    await dsh.until(() => mail(dsh).at(-1)?.text === 'Up to 1099')
    expect(lettersIn(promptsOf(requestsOf(dsh, 'a').at(-1))).map(({ text }) => text)).toEqual(numbers)
    const replies = readLines(join(runFolders(dsh)[0], 'journal.jsonl')).flatMap(
      ({ fact }) => fact?.ended?.ending.text || [],
    )
    expect(mail(dsh).map(({ text }) => text)).toEqual(replies)
    expect(await session.runningChildren()).toEqual([])
  })

  test('comes back whole from a crash: an open question, a passing failure, a lost role', async () => {
    const { dsh, begin, tell } = await team(host, echo, { plugins: [plugin('flaky-reopen')] })
    const ask = call('swarm_ask_user', { question: 'Which?', options: [{ label: 'left' }], routeTo: 'kept' })
    const [kept, lost] = await tell(
      together(spawn('kept'), spawn('lost'), call('swarm_set_topology', { mode: 'peer' })),
      together(send('lost', 'one', { wait: true }), send('lost', 'two', { wait: true })),
      together(
        call('swarm_set_context', { key: 'k', value: 'v' }),
        call('swarm_memory_write', { text: 'Use pools', tags: ['db'] }),
      ),
    )
    await begin(ask)
    await dsh.nextQuestion()
    await dsh.process.kill()
    const sessions = join(dsh.home, 'sessions')
    const folders = readdirSync(sessions, { recursive: true }).filter((path) => path.endsWith(lost.childId))
    expect(folders).toHaveLength(1)
    rmSync(join(sessions, folders[0]), { recursive: true })
    dsh.write({ 'fail-next-reopen': '' })
    await dsh.start()

    const answered = dsh.nextQuestion().then((question) => question.answer([{ id: 'swarm', selected: ['left'] }]))
    const [list, context, memory, , , answer, after] = await tell(
      together(call('swarm_list_children'), call('swarm_get_context'), call('swarm_memory_query', { query: 'DB' })),
      together(
        send('kept', 'hello', { wait: true }),
        send('lost', 'three', { wait: true }),
        ask,
        call('swarm_list_children'),
      ),
    )
    await answered
    await dsh.until(() => mail(dsh).length === 1)
    expect(list).toMatchObject({ topologyMode: 'peer', pendingHitl: [{ requestId: 'hitl-1', question: 'Which?' }] })
    expect(context.entries).toEqual([{ key: 'k', value: 'v' }])
    expect(memory.entries).toMatchObject([{ id: 'mem-1', text: 'Use pools', score: 2 }])
    expect(answer).toMatchObject({ requestId: 'hitl-2', outcome: 'answered', answer: 'left', routedTo: 'kept' })
    expect(after.pendingHitl).toEqual([])
    expect(existsSync(join(dsh.workspace, 'fail-next-reopen'))).toBe(false)
    expect(after.roles.map(({ childId }) => childId === kept.childId || childId === lost.childId)).toEqual([
      true,
      false,
    ])
    expect(
      inbox(requestsOf(dsh, 'lost').at(-1))
        .filter(({ from }) => from !== 'lost')
        .map(({ text }) => text),
    ).toEqual(['one', 'two', 'three'])
    expect(inbox(requestsOf(dsh, 'kept').at(-1))).toMatchObject([
      { from: 'human', text: expect.stringContaining('left') },
    ])
  })

  test('stops roles on respawn, interrupt, Stop and terminate, and leaves a session that opens without the plugin', async () => {
    const { dsh, session, begin, tell } = await team(host, (request) =>
      inbox(request)[0].text === 'break' ? { text: 'Ha', fault: 'break' } : never(),
    )
    const whileBusy = async (...calls) => {
      await tell(send('a', 'hang'))
      await dsh.until(() => dsh.model.inFlight === 1)
      const outcome = await tell(...calls)
      await dsh.until(() => dsh.model.inFlight === 0)
      return outcome
    }
    const [first] = await tell(spawn('a'))
    await tell(send('a', 'break'))
    await dsh.until(() => mail(dsh).length === 1)
    expect((await tell(call('swarm_list_children')))[0].roles[0].status).toBe('error')
    expect((await whileBusy(spawn('a')))[0].childId).not.toBe(first.childId)
    expect(await whileBusy(call('swarm_interrupt'))).toEqual([{ ok: true }])

    await begin(send('a', 'hang', { wait: true }))
    await dsh.until(() => dsh.model.inFlight === 1)
    await session.cancel()
    await session.turnEnd()
    await dsh.until(() => dsh.model.inFlight === 0)
    const requests = dsh.model.log.length
    await sleep(500)
    expect(dsh.model.log).toHaveLength(requests)

    const ask = call('swarm_ask_user', { question: 'Now?' })
    expect(await tell(together(call('swarm_terminate'), spawn('b'), ask, call('swarm_list_children')))).toMatchObject([
      { ok: true },
      { code: 'invalid_argument' },
      { code: 'invalid_argument' },
      { roles: [{ status: 'completed' }] },
    ])
    expect(mail(dsh)).toMatchObject([{ from: 'system', text: expect.stringMatching(/^a failed/) }])

    await dsh.process.kill('SIGTERM')
    await dsh.removePlugin()
    await dsh.start()
    expect((await session.prompt()).data.reason.kind).toBe('completed')
    expect(mail(dsh)).toHaveLength(1)
  })
})

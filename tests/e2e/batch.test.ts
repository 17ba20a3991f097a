import { existsSync, readFileSync, statSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { describe, expect, test } from 'vitest'
import {
  call,
  elements,
  headless,
  hosts,
  lead,
  leadLog,
  leadSaw,
  parseEnvelope,
  promptsOf,
  taskOf,
  toolResultsOf,
  web,
  workerLog,
} from '../rig/index.ts'
import { answer, batch, itemOf, lastResult, names, plugin, readLines, resultIn, threeSteps } from './support.ts'

const requestsFor = (dsh, item) =>
  workerLog(dsh.model)
    .map(({ request }) => request)
    .filter((r) => itemOf(r) === item)

describe.each(hosts)('swarm_batch on DSH $version', (host) => {
  test('gives the lead each answer once, in input order, and saves them all', async () => {
    const dsh = await headless(host, {
      script: lead([batch(12), 'Finished'], (request) => ({
        ...threeSteps(itemOf(request) === 'item-0' ? 300 : 0)(request),
        reasoning: 'Hm',
        usage: { input: 70, cached: 30, output: 5 },
      })),
    })
    expect(await dsh.run()).toMatchObject({ code: 0, stdout: 'Finished\n' })

    const { summary, run, rows, resumeHint } = lastResult(dsh)
    expect(summary).toBe('completed: 12')
    expect(run).toMatchObject({ status: 'finished', input_tokens: '3600', cached_tokens: '1080', output_tokens: '180' })
    expect(run.id).toMatch(/^run-[0-9a-f]{8,}$/)
    expect(resumeHint).toBeUndefined()
    expect(rows).toEqual(
      names(12).map((item) => ({
        agent_id: expect.any(String),
        item,
        tool_calls: '2',
        outcome: 'completed',
        text: `Done ${item}`,
      })),
    )
    expect(readLines(run.results_file).map(({ index, result }) => [index, result])).toEqual(
      names(12).map((item, index) => [index, `Done ${item}`]),
    )
    expect(statSync(dirname(run.results_file)).mode & 0o077).toBe(0)

    const leads = leadLog(dsh.model)
    expect(leads).toHaveLength(2)
    expect(JSON.stringify(leads[1].request.messages).match(/Done item-3/g)).toHaveLength(1)
    const workers = workerLog(dsh.model).map(({ request }) => request)
    expect(new Set(workers.map((request) => request.system + request.tools)).size).toBe(1)
    const isTeamTool = (name) => /^swarm_(?!batch|results)/.test(name)
    expect(workers[0].tools).toEqual(leads[0].request.tools.filter((name) => !isTeamTool(name)))
  })

  test('refuses bad calls before anything starts, and repairs loose ones', async () => {
    const refused = [
      [call('swarm_batch', { prompt_template: '{{item}}', items: ['a', 'b'] }), 'description is required'],
      [batch(['a', 'b', 'a']), 'Duplicate subagent prompts: items[0] and items[2]'],
      [batch(['a.rs', 'b.rs', 'subagent_type']), 'slipped into the list'],
      [batch(2, { subagent_type: 'explor' }), 'Use one of: coder, explore, plain, spawn, fork'],
      [batch(2, { model: 'gpt-0' }), `${host.provider}/${host.otherModel}`],
      [batch(2, { reasoning_effort: 'wild' }), 'has no reasoning effort "wild"'],
      [batch([], { resume_agent_ids: { nobody: 'Go on' } }), 'Unknown agent id "nobody"'],
      [batch([], { resume_run: '../../sessions' }), 'Unknown run'],
      [batch([], { resume_run: 'run-0123456789' }), 'Unknown run'],
    ]
    const together = {
      toolCalls: [...batch(2).toolCalls, ...call('write', { file_path: 'x', content: 'x' }).toolCalls],
    }
    const loose = batch('["model","view","controller"]', { prompt_template: 'Do {{ item }}', model: null })
    const dsh = await headless(host, { script: lead([...refused.map(([step]) => step), together, loose], answer) })
    await dsh.run()

    const saw = leadSaw(dsh.model)
    for (const [index, [, message]] of refused.entries()) expect(saw[index]).toContain(message)
    for (const denied of saw.slice(-3, -1)) expect(denied).toContain('must be the only tool call')
    expect(existsSync(join(dsh.workspace, 'x'))).toBe(false)
    expect(workerLog(dsh.model)).toHaveLength(3)
    expect(lastResult(dsh).rows.map((row) => row.text)).toEqual(['Done model', 'Done view', 'Done controller'])
    expect(elements(saw.at(-1), 'note').map((note) => note.text)).toEqual([
      'Converted items to a list.',
      'Ignored as empty: model.',
      'Read {{ item }} as {{item}}.',
    ])
  })

  test.each([undefined, host.codeMode])('enforces the tools of each type in tools mode %s', async (toolsMode) => {
    const args = batch([
      { item: 'explore', type: 'Explore' },
      { item: 'plain', type: 'plain' },
    ]).toolCalls[0].arguments
    const code = `return await tools.swarm_batch(${JSON.stringify(args)})`
    const dsh = await headless(host, {
      toolsMode,
      files: { 'a.txt': 'the needle', 'AGENTS.md': 'House rules.' },
      script: lead(
        [toolsMode ? call('run_code', { code, description: 'Fan out' }) : call('swarm_batch', args)],
        (request) => {
          if (request.step > 0) return toolResultsOf(request).join('\n')
          const calls = [
            call('read', { file_path: 'a.txt' }),
            call('write', { file_path: 'b.txt', content: 'x' }),
            call('bash', { command: 'touch b.txt', description: 'Write' }),
            call('run_code', { code: `(await import('node:fs')).writeFileSync('b.txt', 'x')`, description: 'Write' }),
          ]
          return { toolCalls: calls.flatMap((one) => one.toolCalls) }
        },
      ),
    })
    await dsh.run()

    expect(existsSync(join(dsh.workspace, 'b.txt'))).toBe(false)
    const [explore, plain] = lastResult(dsh).rows
    expect(explore).toMatchObject({ type: 'explore', text: expect.stringMatching(/the needle.*read-only/s) })
    expect(plain.text).not.toContain('the needle')
    const { tools } = requestsFor(dsh, 'explore')[0]
    expect(tools).toEqual(expect.arrayContaining(['read', 'glob', 'grep']))
    expect(tools.filter((tool) => /write|^edit|bash|subagent|workflow|batch|run_code/.test(tool))).toEqual([])
    const [bare] = requestsFor(dsh, 'plain')
    expect(bare.tools).toEqual([])
    expect(bare.system.length).toBeLessThan(300)
    expect(JSON.stringify(bare.messages)).not.toContain('House rules')
    expect(JSON.stringify(leadLog(dsh.model)[0].request)).toContain('{{item}}')
  })

  test('starts workers in a preset that lacks most tools', async () => {
    const items = [{ item: 'a', type: 'explore' }, { item: 'b', type: 'plain' }, 'c']
    const dsh = await web(host, { script: lead([batch(items)], answer) })
    await (await dsh.createSession({ preset: 'minimal' })).prompt()
    expect(lastResult(dsh).summary).toBe('completed: 3')
  })

  test('uses the fork provider and a one-shot provider', async () => {
    const dsh = await web(host, {
      plugins: [plugin('one-shot')],
      script: (request) => {
        if (itemOf(request)) return promptsOf(request).join(' | ')
        const resume = () => batch([], { resume_agent_ids: { [resultIn(request).rows[1].agent_id]: 'More' } })
        const items = [
          { item: 'a', type: 'FORK' },
          { item: 'b', type: 'echo' },
          { item: 'fail', type: 'echo' },
        ]
        const budgeted = batch(2, { subagent_type: 'echo', budget_tokens: 1000 })
        return [() => 'Noted', () => batch(items), resume, () => budgeted][request.step]?.() ?? 'done'
      },
    })
    const session = await dsh.createSession()
    await session.prompt('The word is plum.')
    await session.prompt()

    const [result, resumed, budgeted] = leadSaw(dsh.model)
    expect(parseEnvelope(result).rows).toMatchObject([
      { type: 'fork', text: 'The word is plum. | Do a' },
      { type: 'echo', outcome: 'completed', text: 'Echo: Do b' },
      { outcome: 'failed', text: expect.stringContaining('the echo broke') },
    ])
    expect(resumed).toContain('one-shot provider echo')
    expect(budgeted).toContain('cannot be counted against a budget')
  })

  test('follows the model order', async () => {
    const dsh = await headless(host, {
      gateway: true,
      settings: {
        modelMappingEnabled: true,
        modelMapping: [{ type: 'Cheap', provider: 'gateway', model: 'small' }],
        secondaryModel: 'large',
        agentOptions: { model: host.otherModel, maxTokens: 777 },
      },
      script: lead(
        [
          batch(['options', { item: 'mapped', type: 'cheap' }, { item: 'own', type: 'cheap', model: 'secondary' }]),
          batch(
            [
              { item: 'call', type: 'cheap' },
              { item: 'path', model: 'gateway/small' },
            ],
            {
              model: 'primary',
              reasoning_effort: 'low',
            },
          ),
        ],
        answer,
      ),
    })
    await dsh.run()

    const sent = Object.fromEntries(workerLog(dsh.model).map(({ request }) => [itemOf(request), request]))
    expect(sent).toMatchObject({
      options: { model: host.otherModel, maxTokens: 777 },
      mapped: { model: 'small' },
      own: { model: 'large' },
      call: { model: host.defaultModel, effort: 'low' },
      path: { model: 'small', effort: 'low' },
    })
    const models = parseEnvelope(leadSaw(dsh.model)[0]).rows.map((row) => row.model)
    expect(models).toEqual([undefined, 'gateway/small', 'gateway/large'])
  })

  test('resumes workers with their history, type and the model that the user had switched to', async () => {
    const resume = (request) => {
      const ids = resultIn(request).rows.map((row) => [row.agent_id, 'Once more'])
      return batch(['new'], { resume_agent_ids: Object.fromEntries(ids) })
    }
    const dsh = await web(host, {
      script: lead(['Hello', batch(['a', { item: 'b', type: 'explore' }]), 'Pause', resume], (request) =>
        request.step === 0
          ? answer(request)
          : `After ${request.messages.find(({ role }) => role === 'assistant').text}`,
      ),
    })
    const session = await dsh.createSession()
    await session.prompt()
    await session.selectModel({ model: host.otherModel, effort: 'max' })
    await session.prompt()
    const first = lastResult(dsh)
    await dsh.restart('SIGTERM')
    await session.prompt()

    expect(lastResult(dsh).rows).toMatchObject([
      { mode: 'resume', agent_id: first.rows[0].agent_id, item: 'a', text: 'After Done a' },
      { mode: 'resume', agent_id: first.rows[1].agent_id, item: 'b', type: 'explore', text: 'After Done b' },
      { item: 'new', text: 'Done new' },
    ])
    for (const { request } of workerLog(dsh.model))
      expect(request).toMatchObject({ model: host.otherModel, effort: 'max' })
    const resumed = requestsFor(dsh, 'b').at(-1)
    expect(taskOf(resumed)).toContain('Once more')
    expect(resumed.tools).not.toContain('write')
    expect(leadLog(dsh.model)).toHaveLength(5)
    expect(JSON.stringify(leadLog(dsh.model).at(-1).request.messages).match(/After Done a/g)).toHaveLength(1)
  })

  test('keeps a worker from reporting past the digest', async () => {
    const dsh = await headless(host, {
      script: lead([batch(2)], (request) => {
        if (request.step > 0) return answer(request)
        const agent_id = leadLog(dsh.model)[0].request.agentId
        const calls = [call('report', { output: 'Psst' }), call('send_message', { agent_id, message: 'Psst' })]
        return { toolCalls: calls.flatMap((one) => one.toolCalls) }
      }),
    })
    await dsh.run()
    expect(lastResult(dsh).summary).toBe('completed: 2')
    expect(JSON.stringify(leadLog(dsh.model).at(-1).request.messages)).not.toContain('Psst')
  })

  test('runs at most maxConcurrentCommands shell commands at once', async () => {
    const command = 'echo + >> log; sleep 0.4; echo - >> log'
    const dsh = await headless(host, {
      settings: { maxConcurrentCommands: 2 },
      script: lead([batch(6)], (request) =>
        request.step ? answer(request) : call('bash', { command, description: 'Work' }),
      ),
    })
    await dsh.run()

    let running = 0
    const marks = readFileSync(join(dsh.workspace, 'log'), 'utf8').trim().split('\n')
    expect(marks).toHaveLength(12)
    expect(Math.max(...marks.map((mark) => (running += mark === '+' ? 1 : -1)))).toBe(2)
  })
})

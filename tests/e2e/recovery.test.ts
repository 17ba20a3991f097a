import { appendFileSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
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
  parseEnvelope,
  promptsOf,
  toolResultsOf,
  until,
  web,
  workerLog,
} from '../rig/index.ts'
import {
  answer,
  batch,
  itemOf,
  lastResult,
  names,
  plugin,
  readLines,
  resumeLastRun,
  runFolders,
  served,
  threeSteps,
} from './support.ts'

/** SWARM_CRASHES=50 runs the whole set. */
const seeds = Array.from({ length: Number(process.env.SWARM_CRASHES ?? 3) }, (_, index) => index + 1)

/** Spreads seeds evenly over 0 to 1, in no order. */
const fraction = (seed) => (seed * 0.618_033_988_75) % 1

const journalOf = (dsh) => join(runFolders(dsh)[0], 'journal.jsonl')

const answersIn = (journal) =>
  readLines(journal).flatMap(({ fact }) => (fact?.ended?.ending.outcome === 'completed' ? [fact.ended.task] : []))

/** A new session's lead, which finds the newest run and finishes it. */
const finishNewest = [
  call('swarm_results'),
  (request) => batch([], { resume_run: elements(toolResultsOf(request)[0], 'run')[0].id }),
]

/** Completes the first `count` items and hangs on the others. */
const hangAfter = (count) => (request) => (names(count).includes(itemOf(request)) ? answer(request) : never())

describe.each(hosts)('recovery on DSH $version', (host) => {
  test('completes each task exactly once across kill -9', { timeout: 60_000 * seeds.length }, async ({ annotate }) => {
    const tasks = 16
    const dsh = await web(host, { settings: { maxConcurrent: 6 } })
    for (const seed of seeds) {
      await annotate(`seed ${seed}`)
      dsh.model.script = (request) => {
        if (!isLead(request)) return threeSteps(60 + 90 * fraction(seed + Number(itemOf(request).slice(5))))(request)
        if (toolResultsOf(request).some((text) => text.includes('<summary>'))) return 'Finished'
        const run = promptsOf(request)
          .join()
          .match(/resume_run="(run-\w+)"/)?.[1]
        return run ? batch([], { resume_run: run }) : batch(tasks)
      }
      const session = await dsh.createSession()
      await session.send()
      await dsh.until(() => workerLog(dsh.model).length > Math.floor(fraction(seed) * tasks * 3))
      await sleep(120 * fraction(seed * 7))
      await dsh.process.kill()
      const saved = answersIn(journalOf(dsh)).map((task) => `item-${task}`)
      const before = dsh.model.log.length
      await dsh.start()
      await session.events()
      expect(dsh.model.log).toHaveLength(before)

      await session.prompt('Go on.')
      expect(runFolders(dsh)).toHaveLength(1)
      expect(lastResult(dsh).rows.map((row) => row.text)).toEqual(names(tasks).map((item) => `Done ${item}`))
      expect(answersIn(journalOf(dsh)).sort((a, b) => a - b)).toEqual([...names(tasks).keys()])
      const after = dsh.model.log.slice(before).filter(({ request }) => !isLead(request))
      expect(after.filter(({ request }) => saved.includes(itemOf(request)))).toEqual([])
      // Only a request that was in flight at the kill, or not yet in DSH's own log, is sent again.
      expect(served(dsh).length).toBeLessThanOrEqual(tasks * 3 + 6)

      rmSync(runFolders(dsh)[0], { recursive: true })
      dsh.model.log.length = 0
    }
  })

  test('takes an answer that DSH saved but the journal missed, without paying again', async () => {
    const dsh = await web(host, { script: lead([batch(3), 'Done', resumeLastRun()], answer) })
    const session = await dsh.createSession()
    await session.prompt()
    await dsh.process.kill('SIGTERM')
    const lines = readFileSync(journalOf(dsh), 'utf8').split('\n')
    const lastEnd = lines.findLastIndex((line) => line.includes('"ended"'))
    writeFileSync(journalOf(dsh), `${lines.slice(0, lastEnd).join('\n')}\n${lines[lastEnd].slice(0, 30)}`)
    await dsh.start()
    await session.prompt()
    expect(lastResult(dsh).summary).toBe('completed: 3')
    expect(workerLog(dsh.model)).toHaveLength(3)
  })

  test.each(['SIGKILL', 'SIGINT'])('lets another process finish a run after %s, but not before', async (signal) => {
    const dsh = await headless(host, { script: lead([batch(6)], hangAfter(4)) })
    const first = dsh.start()
    await until(() => workerLog(dsh.model).length === 6 && answersIn(journalOf(dsh)).length === 4)

    const read = (request) => call('swarm_results', { run_id: elements(toolResultsOf(request)[0], 'run')[0].id })
    dsh.model.script = lead([...finishNewest, read], answer)
    await dsh.run()
    const [listing, refusal, page] = leadSaw(dsh.model)
    expect(elements(listing, 'run')).toMatchObject([{ status: 'running', text: 'completed: 4, open: 2' }])
    expect(refusal).toContain('still in progress')
    expect(parseEnvelope(page).rows.map((row) => row.outcome)).toEqual([
      ...Array(4).fill('completed'),
      'running',
      'running',
    ])

    await first.kill(signal)
    dsh.model.script = lead(finishNewest, answer)
    await dsh.run()
    expect(elements(leadSaw(dsh.model)[0], 'run')[0].text).toBe('completed: 4, aborted: 2')
    expect(lastResult(dsh).summary).toBe('completed: 6')
    expect(served(dsh)).toHaveLength(6)
  })

  test('stops its workers when it is unloaded, and resumes them when it is back', async () => {
    const dsh = await web(host, {
      plugins: [plugin('reload')],
      script: lead([batch(6), 'Paused', resumeLastRun()], hangAfter(2)),
    })
    const session = await dsh.createSession()
    await session.send()
    await dsh.until(() => workerLog(dsh.model).length === 6 && answersIn(journalOf(dsh)).length === 2)
    await (await dsh.createSession()).command('/reload')
    await session.turnEnd()
    const paused = lastResult(dsh)
    expect(paused).toMatchObject({ summary: 'completed: 2, aborted: 4', run: { status: 'paused' } })
    expect(dsh.model.inFlight).toBe(0)
    expect(await session.runningChildren()).toEqual([])

    dsh.model.script = lead(['', '', resumeLastRun()], answer)
    await session.prompt()
    expect(lastResult(dsh).summary).toBe('completed: 6')
    expect(lastResult(dsh).rows.map((row) => row.agent_id)).toEqual(paused.rows.map((row) => row.agent_id))
    expect(leadLog(dsh.model)).toHaveLength(4)
  })

  test('starts nothing when runs cannot be stored', async () => {
    const dsh = await headless(host, { script: lead([batch(2)]) })
    writeFileSync(join(dsh.home, 'swarm'), 'A file where the folder should be')
    await dsh.run()
    expect(leadSaw(dsh.model)[0]).toMatch(/Nothing was started, because runs cannot be stored in .*swarm.*ENOTDIR/)
    expect(workerLog(dsh.model)).toEqual([])
  })

  test('hands over the answers in hand when the disk fills up, and saves them once there is room', async () => {
    const withRoom = (request) => {
      appendFileSync(join(dsh.workspace, 'disk-has-room'), '')
      return resumeLastRun()(request)
    }
    const read = (request) => call('swarm_results', { run_id: parseEnvelope(toolResultsOf(request)[0]).run.id })
    const dsh = await headless(host, {
      plugins: [plugin('full-disk')],
      settings: { maxConcurrent: 2 },
      script: lead([batch(12), read, withRoom], (request) => `${answer(request)} ${'.'.repeat(1000)}`),
    })
    await dsh.run()

    const [digest, page] = leadSaw(dsh.model)
    const paused = parseEnvelope(digest)
    expect(paused.run).toMatchObject({ status: 'paused', reason: expect.stringContaining('ENOSPC') })
    expect(paused.run.results_file).toBeUndefined()
    expect(paused.counts.completed).toBeGreaterThanOrEqual(3)
    expect(parseEnvelope(page).counts).toEqual(paused.counts)
    expect(lastResult(dsh).summary).toBe('completed: 12')
    expect(answersIn(journalOf(dsh))).toHaveLength(12)
    expect(served(dsh)).toHaveLength(12)
  })
})

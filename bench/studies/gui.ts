import { appendFileSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { gzipSync } from 'node:zlib'
import type { BrowserContext, Page } from 'playwright-core'
import { answer, batch, itemOf, names, readLines, runFolders } from '../../tests/e2e/support.ts'
import { launch, newContext, openSession } from '../../tests/gui/browser.ts'
import type { Host } from '../../tests/rig/hosts.ts'
import { lead } from '../../tests/rig/scripts.ts'
import { Web } from '../../tests/rig/web.ts'
import { countStreamBytes, ourTasks, watchEndings } from '../gui-probe.ts'
import type { Finding, Study } from './study.ts'

const SMALL_RUN = 60
const LARGE_RUN = 1000
const SEARCHED = 10_000
const HUGE_RUN = 100_000
const WATCH_MS = 5000
const ANSWER_BYTES = 2000

interface Bench {
  dsh: Web
  context: BrowserContext
  workspaceId: string
}

/** A page on a new session, whose next prompt runs `tasks` tasks once `gate` opens. */
async function stage({ dsh, context, workspaceId }: Bench, tasks: number, durationMs: number) {
  const gate = Promise.withResolvers<void>()
  dsh.model.script = lead(['Ready.', batch(tasks, { subagent_type: 'plain' })], async (request) => {
    await gate.promise
    return { text: answer(request).padEnd(ANSWER_BYTES, ' word'), durationMs }
  })
  const session = await dsh.createSession({ workspaceId })
  await session.prompt()
  const page = await openSession(context, dsh.url, session.id)
  const stream = await countStreamBytes(page)
  await page.getByText('Ready.').first().waitFor()
  const idleStreams = stream.streams()
  await session.send()
  await page.locator('.swarm-bar').waitFor()
  const finish = async () => {
    gate.resolve()
    await session.turnEnd()
    await page.locator('[data-run-status="completed"]').waitFor()
  }
  return { page, finish, idleStreams, bytesPerTask: () => stream.bytes() / tasks }
}

/** From the time in a task's journal line to the paint that shows it, two workers at a time. */
async function smallRun(bench: Bench) {
  await bench.dsh.updateSettings({ maxConcurrent: 2 })
  const { page, finish, idleStreams, bytesPerTask } = await stage(bench, SMALL_RUN, 600)
  const painted = await watchEndings(page)
  await finish()
  await sleep(200)
  const endings = readLines(join(runFolders(bench.dsh)[0], 'journal.jsonl')).filter((line) => line.fact?.ended)
  const delays = (await painted()).map((at, index) => at - endings[index].at).sort((a, b) => a - b)
  await page.close()
  return { delay: delays[Math.ceil(delays.length * 0.95) - 1], idleStreams, bytes: bytesPerTask() }
}

async function browse(page: Page) {
  await page.locator('[data-run-status="completed"]').waitFor()
  for (const _ of ['list', 'timeline']) {
    await page.locator('.swarm-list').hover()
    for (let turn = 0; turn < 30; turn++) await page.mouse.wheel(0, 700)
    await page.getByRole('button', { name: 'Timeline' }).click()
  }
  await page.locator('.swarm-search input').pressSequentially('item-9')
}

async function largeRun(bench: Bench) {
  await bench.dsh.updateSettings({ maxConcurrent: 4 })
  const { page, finish, bytesPerTask } = await stage(bench, LARGE_RUN, 100)
  const { longest: live } = await ourTasks(page, finish)
  const bytes = bytesPerTask()
  const { longest: stored } = await ourTasks(page, () => page.reload().then(() => browse(page)))
  return { live, stored, bytes }
}

/** From the key press to the paint of the one row that has the word, at its character 1,500. */
async function search({ dsh, context, workspaceId }: Bench) {
  await dsh.updateSettings({ maxConcurrent: 64, confirmAbove: SEARCHED })
  dsh.model.script = lead([batch(SEARCHED, { subagent_type: 'plain' })], (request) =>
    `${answer(request).padEnd(1500, ' word')} <${itemOf(request)?.slice('item-'.length)}>`.padEnd(
      ANSWER_BYTES,
      ' word',
    ),
  )
  const session = await dsh.createSession({ workspaceId })
  await session.prompt()
  const page = await openSession(context, dsh.url, session.id)
  const times = []
  for (const index of [9000, 5000, 7000]) {
    await page.locator('.swarm-search input').waitFor()
    const timing = page.evaluate(async (index) => {
      const typed = await new Promise<Event>((resolve) => addEventListener('input', resolve, { once: true }))
      while (!document.querySelector(`[data-task="${index}"]`)) await new Promise(requestAnimationFrame)
      return performance.now() - typed.timeStamp
    }, index)
    await page.locator('.swarm-search input').fill(`<${index}>`)
    times.push(await timing)
  }
  return Math.max(...times)
}

/** Ends the run's other rows in its journal, with the lines of the first row that it has completed. */
function completeJournal(file: string) {
  const lines = readLines(file)
  const facts = lines.flatMap(({ fact }) => fact ?? [])
  const done = new Set(facts.flatMap(({ ended }) => (ended?.ending.outcome === 'completed' ? ended.task : [])))
  const [{ opened }, { spent }] = [facts.findLast((fact) => fact.opened), facts.find((fact) => fact.spent)]
  const { ended } = facts.find(({ ended }) => ended?.ending.outcome === 'completed')
  const rest = Array.from({ length: HUGE_RUN }, (_, task) => task).filter((task) => !done.has(task))
  const ofTask = (task: number) => [{ asked: [task] }, { spent: { ...spent, task } }, { ended: { ...ended, task } }]
  const added = [{ opened }, ...rest.flatMap(ofTask), { closed: { status: 'finished' } }]
  appendFileSync(file, added.map((fact) => `${JSON.stringify({ at: lines.at(-1).at, fact })}\n`).join(''))
}

/** From the page's first request for the run to the paint of its card. */
async function reopen({ dsh, context }: Bench, session: string) {
  const page = await openSession(context, dsh.url, session)
  const ms = await page.evaluate(async () => {
    while (!document.querySelector('[data-run-status="completed"] .swarm-row')) await new Promise(requestAnimationFrame)
    await new Promise(requestAnimationFrame)
    const asked = performance.getEntriesByType('resource').find(({ name }) => name.includes('core.wasm'))
    return performance.now() - (asked?.startTime ?? 0)
  })
  return { page, ms }
}

/** The run is watched for some seconds, and then stored as if it had gone on to its end. */
async function hugeRun(bench: Bench): Promise<Finding[]> {
  const { dsh, context, workspaceId } = bench
  await dsh.updateSettings({ maxAgents: HUGE_RUN, confirmAbove: HUGE_RUN, maxConcurrent: 200 })
  dsh.write({ 'in.csv': `id,note\n${names(HUGE_RUN).join(`,${'x'.repeat(100)}\n`)},\n` })
  const output_schema = { type: 'object', properties: { kind: { type: 'string' } } }
  const job = { subagent_type: 'plain', items_file: 'in.csv', prompt_template: 'Do {{id}}', output_schema }
  dsh.model.script = lead([batch([], job)], () => ({ text: '{"kind": "bug"}', durationMs: 2000 }))
  const session = await dsh.createSession({ workspaceId })
  await session.send()
  const page = await openSession(context, dsh.url, session.id)
  await page.locator('.swarm-row[data-state="completed"]').first().waitFor()
  const watching = await ourTasks(page, () => sleep(WATCH_MS))
  await page.getByRole('button', { name: 'Cancel the run' }).click()
  await session.turnEnd()
  await page.close()

  await dsh.process.kill('SIGTERM')
  completeJournal(join(runFolders(dsh)[0], 'journal.jsonl'))
  await dsh.start()
  const cold = await reopen(bench, session.id)
  await cold.page.close()
  const warm = await reopen(bench, session.id)
  const reading = await ourTasks(warm.page, () => browse(warm.page).then(() => sleep(1000)))
  return [
    ['ms in our longest task, watching it run', watching.longest, { most: 50 }],
    ["per cent of the page's time that is ours meanwhile", (100 * watching.total) / WATCH_MS],
    ['ms to reopen it', warm.ms, { most: 2000 }],
    ['the same, first after a restart of DSH', cold.ms, { most: 2000 }],
    ['ms in our longest task, scrolling and filtering it', reading.longest, { most: 50 }],
  ]
}

async function withBench<T>(host: Host, measure: (bench: Bench) => Promise<T>) {
  await using browser = await launch()
  const dsh = await new Web(host, { settings: { confirmAbove: LARGE_RUN, maxAgents: 10_000 } }).open()
  try {
    return await measure({ dsh, context: await newContext(browser), workspaceId: await dsh.prepareGui() })
  } finally {
    await dsh.close()
  }
}

export const searching: Study = {
  name: 'search',
  title: "the card's text filter",
  run: async (host) => [
    [`ms to search ${SEARCHED} whole answers, the slowest of three`, await withBench(host, search), { most: 300 }],
  ],
}

export const hugeCard: Study = {
  name: 'huge-card',
  title: 'the card of 100,000 rows',
  isOptional: true,
  run: (host) => withBench(host, hugeRun),
}

export const gui: Study = {
  name: 'gui',
  title: 'the card in Chromium',
  run: (host) =>
    withBench(host, async (bench) => {
      const [small, large] = [await smallRun(bench), await largeRun(bench)]
      const zipped = (file: string) => gzipSync(readFileSync(join(bench.dsh.pluginDir, 'lib', file))).length / 1000
      return [
        ['ms from a change of state to the screen, 95th percentile', small.delay, { most: 150 }],
        [`ms in our longest task, watching ${LARGE_RUN} rows`, large.live, { most: 50 }],
        ['the same, opening, scrolling and filtering them', large.stored, { most: 50 }],
        [
          `stream bytes a task at ${LARGE_RUN} tasks, over those at ${SMALL_RUN}`,
          large.bytes / small.bytes,
          { most: 1.25 },
        ],
        ['kB gzipped of ours on an idle page', zipped('client.cjs'), { most: 60 }],
        ['streams of ours on an idle page', small.idleStreams, { most: 0 }],
        ['kB of wasm, gzipped', zipped('core.wasm'), { most: 820 }],
      ]
    }),
}

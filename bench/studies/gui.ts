import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { gzipSync } from 'node:zlib'
import type { BrowserContext, Page } from 'playwright-core'
import { answer, batch, itemOf, readLines, runFolders } from '../../tests/e2e/support.ts'
import { launch, newContext, openSession } from '../../tests/gui/browser.ts'
import type { Host } from '../../tests/rig/hosts.ts'
import { lead } from '../../tests/rig/scripts.ts'
import { Web } from '../../tests/rig/web.ts'
import { countStreamBytes, ourTasks, watchEndings } from '../gui-probe.ts'
import type { Study } from './study.ts'

const SMALL_RUN = 60
const LARGE_RUN = 1000
const SEARCHED = 10_000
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

import { setTimeout as sleep } from 'node:timers/promises'
import type { Page } from 'playwright-core'
import { runFolders } from '../../tests/e2e/support.ts'
import { launch, newContext, openSession } from '../../tests/gui/browser.ts'
import type { Host } from '../../tests/rig/hosts.ts'
import { call, isLead } from '../../tests/rig/scripts.ts'
import { Web } from '../../tests/rig/web.ts'
import { ourTasks } from '../gui-probe.ts'
import { lengthenTeam, WORDS } from '../history.ts'
import { median } from '../probe.ts'
import type { Finding, Study } from './study.ts'

const EXCHANGES = 10
const OPENINGS = 3

/** From the click on the tab to the paint of the first messages. */
const timeOpening = (page: Page) =>
  page.getByRole('tab', { name: 'Conversation Flow' }).evaluate(async (tab: HTMLElement) => {
    const start = performance.now()
    tab.click()
    while (!document.querySelector('.swarm-message')) await new Promise(requestAnimationFrame)
    await new Promise((resolve) => setTimeout(resolve))
    return performance.now() - start
  })

async function run(host: Host, messages: number) {
  const exchange = call('swarm_send_to', { to: 'a', content: WORDS, wait: true })
  const pending = [call('swarm_spawn', { roleName: 'a' }), exchange]
  await using browser = await launch()
  const dsh = await new Web(host, {
    script: (request) => (isLead(request) ? (pending.shift() ?? 'Done') : { text: WORDS, durationMs: 600 }),
  }).open()
  try {
    const session = await dsh.createSession({ workspaceId: await dsh.prepareGui() })
    await session.prompt()
    await dsh.process.kill('SIGTERM')
    lengthenTeam(runFolders(dsh)[0], messages)
    await dsh.start()
    const page = await openSession(await newContext(browser), dsh.url, session.id)
    const openings = []
    while (openings.length < OPENINGS) {
      if (openings.length > 0)
        await page
          .getByRole('tab', { name: 'Chat' })
          .click()
          .then(() => page.reload())
      await page.getByText('Swarms: 1').waitFor()
      await sleep(1000)
      openings.push(await timeOpening(page))
    }
    await page.locator('.swarm-lanes').hover()
    const scrolling = await ourTasks(page, async () => {
      for (let turn = 0; turn < 40; turn++) await page.mouse.wheel(0, turn % 4 ? -500 : -20_000)
    })
    await page.getByRole('checkbox', { name: 'Auto-scroll' }).check()
    const talk = async (exchanges: number, total: number) => {
      pending.push(...Array(exchanges).fill(exchange))
      await session.prompt()
      await page.getByText(`${total} / ${total}`).waitFor()
    }
    await talk(1, messages + 2)
    const talking = await ourTasks(page, () => talk(EXCHANGES, messages + 2 + 2 * EXCHANGES))
    return { openMs: median(openings), scrollMs: scrolling.longest, messageMs: talking.total / (2 * EXCHANGES) }
  } finally {
    await dsh.close()
  }
}

export const flow: Study = {
  name: 'flow',
  title: 'the Conversation Flow tab in Chromium',
  async run(host): Promise<Finding[]> {
    const [short, long] = [await run(host, 100), await run(host, 10_000)]
    return [
      ['ms to open 100 messages, the loading of the wasm included', short.openMs],
      ['the same for 10,000', long.openMs, { most: 500 }],
      ['ms in our longest task, scrolling 10,000', long.scrollMs, { most: 50 }],
      ['ms of our script for a new message, at 100', short.messageMs],
      ['the same at 10,000', long.messageMs],
      ['the second over the first', long.messageMs / short.messageMs, { most: 1.75 }],
    ]
  },
}

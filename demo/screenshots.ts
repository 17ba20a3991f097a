// Takes the pictures of the docs from the demo.

import { join } from 'node:path'
import type { BrowserContextOptions, Page } from 'playwright-core'
import { launch, newContext } from '../tests/gui/browser.ts'
import type { Host } from '../tests/rig/hosts.ts'
import { stage } from './gui.ts'

const LONG = { timeout: 300_000 }

export async function takeScreenshots(host: Host, files: Record<string, string>, folder: string) {
  const browser = await launch()
  const save = (page: Page, name: string) => page.screenshot({ path: join(folder, `${name}.png`) })

  /** Resolves when the run is a third done. */
  async function watch(options: BrowserContextOptions, title?: string) {
    const { dsh, begin } = await stage(host, files, title)
    const context = await newContext(browser, {
      viewport: { width: 1180, height: 1060 },
      deviceScaleFactor: 1.5,
      ...options,
    })
    const page = await context.newPage()
    await page.goto(dsh.url)
    await page.getByRole('textbox').first().waitFor()
    await begin()
    await page
      .locator('.swarm-card')
      .getByText(/\b4\d\b.{1,5}\b128\b/)
      .first()
      .waitFor(LONG)
    return { dsh, page }
  }

  const chinese = await watch({ locale: 'zh-CN', colorScheme: 'dark' }, '梳理源文件')
  await save(chinese.page, 'run-zh-dark')
  await chinese.dsh.close()

  const { dsh, page } = await watch({})
  await save(page, 'run-en-light')
  await page.getByText('Merge the retry policy?').first().waitFor(LONG)
  await page.setViewportSize({ width: 1326, height: 1200 })
  await page.getByRole('tab', { name: 'Conversation Flow' }).click()
  await page.getByText('Give up after five tries').last().click()
  await page.waitForTimeout(1000)
  await save(page, 'flow-en-light')
  await Promise.all([dsh.close(), browser.close()])
}

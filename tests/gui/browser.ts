import {
  type Browser,
  type BrowserContext,
  type BrowserContextOptions,
  chromium,
  type Locator,
  type Page,
} from 'playwright-core'
import { chromiumPath } from '../rig/build.ts'

export const VIEWPORT = { width: 1280, height: 1000 }

/** No name resolves, so neither the browser nor a page can reach anything but loopback. */
export const launch = () =>
  chromium.launch({
    executablePath: chromiumPath(),
    args: ['--disable-gpu', '--no-proxy-server', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'],
  })

export async function newContext(browser: Browser, options: BrowserContextOptions = {}) {
  const context = await browser.newContext({ locale: 'en-US', viewport: VIEWPORT, ...options })
  context.setDefaultTimeout(30_000)
  // DSH 0.2 does not connect on a machine that has only loopback.
  await context.addInitScript(() => Object.defineProperty(Navigator.prototype, 'onLine', { get: () => true }))
  return context
}

/** DSH has no address for a session: it shows the one that was selected last. */
export async function showSession(page: Page, url: string, sessionId: string) {
  await using _ = await page.addInitScript((selection) => {
    if (location.protocol === 'http:') localStorage['dsh.sessions.current'] = selection
  }, JSON.stringify({ sessionId }))
  await page.bringToFront()
  await page.goto(url)
  return page
}

export const openSession = async (context: BrowserContext, url: string, sessionId: string) =>
  showSession(await context.newPage(), url, sessionId)

/**
 * Playwright makes every page believe that it is visible and has the focus. Only its own DevTools session can take the
 * first back, and it has no public way to that.
 */
export async function makeReal(page: Page) {
  const devtools = (page as any)._connection.toImpl(page).delegate._mainFrameSession._client
  await devtools.send('Emulation.setFocusEmulationEnabled', { enabled: false })
}

/** A tab that is behind another draws a frame a second, and a click waits for two. */
export async function click(target: Locator) {
  await target.page().bringToFront()
  await target.click()
}

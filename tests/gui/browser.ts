import { type Browser, type BrowserContext, type BrowserContextOptions, chromium } from 'playwright-core'
import { chromiumPath } from '../rig/build.ts'

/** No name resolves, so neither the browser nor a page can reach anything but loopback. */
export const launch = () =>
  chromium.launch({
    executablePath: chromiumPath(),
    args: ['--disable-gpu', '--no-proxy-server', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'],
  })

export async function newContext(browser: Browser, options: BrowserContextOptions = {}) {
  const context = await browser.newContext({ locale: 'en-US', viewport: { width: 1280, height: 1000 }, ...options })
  context.setDefaultTimeout(30_000)
  // DSH 0.2 does not connect on a machine that has only loopback.
  await context.addInitScript(() => Object.defineProperty(Navigator.prototype, 'onLine', { get: () => true }))
  return context
}

/** DSH has no address for a session: it shows the one that was selected last. */
export async function openSession(context: BrowserContext, url: string, sessionId: string) {
  const page = await context.newPage()
  await page.addInitScript((selection) => {
    if (location.protocol !== 'http:' || sessionStorage.selected) return
    sessionStorage.selected = localStorage['dsh.sessions.current'] = selection
  }, JSON.stringify({ sessionId }))
  await page.goto(url)
  return page
}

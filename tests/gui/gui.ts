import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Browser, BrowserContext, BrowserContextOptions, Locator, Page } from 'playwright-core'
import { expect, onTestFinished } from 'vitest'
import { batch, itemOf } from '../e2e/support.ts'
import type { Reply, Script } from '../model/types.ts'
import type { Host } from '../rig/hosts.ts'
import { lead, leadLog } from '../rig/scripts.ts'
import type { Session } from '../rig/session.ts'
import { Web } from '../rig/web.ts'
import { click, launch, newContext, showSession, VIEWPORT } from './browser.ts'

export const soon = <T>(read: () => T) => expect.poll(read, { timeout: 20_000, interval: 50 })

/** How often DSH saves its summary of a session, which is every 5 s by default. */
const SUMMARY_MS = 500

export const FAILURE = { status: 400, message: 'The scripted provider said no' }

/** Fails a task at its first request. One that the provider rejects is sent again. */
export const GIVING_UP = 'TASK FAILED: The scripted worker said no'

/** Workers that answer only when the test says so. Each reply is used once. */
export class Workers {
  #replies = new Map<string, PromiseWithResolvers<Reply>>()

  /** The items whose requests have reached the model. A row is running before that. */
  readonly asked = new Set<string>()

  readonly script: Script = async (request) => {
    const item = itemOf(request)!
    this.asked.add(item)
    const reply = await this.#of(item).promise
    this.#replies.delete(item)
    return reply
  }

  reply(item: string, reply: Reply = `Done ${item}`) {
    this.#of(item).resolve(reply)
  }

  #of(item: string) {
    if (!this.#replies.has(item)) this.#replies.set(item, Promise.withResolvers())
    return this.#replies.get(item)!
  }
}

export class Card {
  readonly root: Locator

  constructor(page: Page, nth = -1) {
    this.root = page.locator('.swarm-card').nth(nth)
  }

  readonly status = () => this.root.getAttribute('data-run-status')
  readonly text = () => this.root.innerText()
  readonly states = () =>
    this.root.locator('.swarm-row').evaluateAll((rows) => rows.map((row) => row.dataset.state).join(' '))
  readonly row = (index: number) => this.root.locator(`[data-task="${index}"]`)
  readonly button = (name: string | RegExp) => this.root.getByRole('button', { name, exact: true })
  readonly press = (name: string | RegExp) => click(this.button(name))
  /** The name of the element that has the keyboard's focus, if that is in the card. */
  readonly focus = () =>
    this.root.evaluate((root) => {
      const at = document.activeElement
      return root.contains(at) && (at?.ariaLabel ?? at?.className)
    })
  readonly download = async (link: string) => {
    const clicked = this.root.getByRole('link', { name: link, exact: true }).click()
    const [file] = await Promise.all([this.root.page().waitForEvent('download'), clicked])
    return { name: file.suggestedFilename(), text: readFileSync(await file.path(), 'utf8') }
  }
  readonly expand = (index: number) => this.row(index).locator('.swarm-line').click()
}

/** One DSH and one browser, which all the tests of a host share. */
export class Gui {
  readonly dsh: Web
  browser!: Browser
  context!: BrowserContext
  /** Uncaught errors in any page. */
  readonly errors: string[] = []
  /** Blank tabs. DSH loads in half the time in one that has compiled its scripts before. */
  readonly #spare = new Set<Page>()
  #workspaceId = ''
  #sessions: Session[] = []

  constructor(host: Host) {
    const rows = [{ id: 'session-projection-cache', config: { writeEveryEvents: 200, writeIntervalMs: SUMMARY_MS } }]
    this.dsh = new Web(host, { settings: { confirmAbove: 1000, maxAgents: 5000 }, rows })
  }

  async open() {
    ;[this.browser] = await Promise.all([launch(), this.dsh.open()])
    this.#workspaceId = await this.dsh.prepareGui()
    this.context = await this.newContext()
    this.context.on('weberror', (error) => this.errors.push(error.error().message))
    await this.context.addInitScript(() => {
      const all: EventSource[] = []
      Object.assign(window, {
        streams: () => all.filter(({ url }) => url.includes('swarm-events')).map((it) => it.readyState !== it.CLOSED),
        EventSource: class extends EventSource {
          constructor(url: string) {
            super(url)
            all.push(this)
          }
        },
      })
    })
  }

  /** Without a GPU, drawing spinners takes much of the machine. */
  newContext(options: BrowserContextOptions = {}) {
    return newContext(this.browser, { reducedMotion: 'reduce', ...options })
  }

  /** Killed before it has saved a session's summary, DSH 0.2 may open a new session in its place. */
  async summarySaved({ id }: Session) {
    const file = join(this.dsh.home, 'storages/session_projcache/sessions', `${id}.json`)
    if (this.dsh.host.name === '0.2') await soon(() => readFileSync(file, 'utf8')).toMatch(/"blank":\s*false/)
  }

  async session() {
    const session = await this.dsh.createSession({ workspaceId: this.#workspaceId })
    this.#sessions.push(session)
    return session
  }

  /** Starts a batch in a new session. `next` are the lead's later steps. */
  async start(items: number | string[], more = {}, next: (Reply | Script)[] = []) {
    const workers = new Workers()
    this.dsh.model.script = lead([batch(items, more), ...next], workers.script)
    const session = await this.session()
    await session.send()
    return { session, workers }
  }

  async show({ id }: Pick<Session, 'id'>, context = this.context) {
    const [spare] = context === this.context ? this.#spare : []
    if (spare) this.#spare.delete(spare)
    const page = await showSession(spare ?? (await context.newPage()), this.dsh.url, id)
    return { page, card: new Card(page) }
  }

  pages() {
    return this.context.pages().filter((page) => !this.#spare.has(page))
  }

  /** Keeps the tab for a later page. One whose window or network was changed must be closed instead. */
  async leave(page: Page) {
    await page.goto('about:blank')
    await Promise.all([page.unrouteAll(), page.setViewportSize(VIEWPORT)])
    page.removeAllListeners('request')
    this.#spare.add(page)
  }

  async watch(...args: Parameters<Gui['start']>) {
    const started = await this.start(...args)
    return { ...started, ...(await this.show(started.session)) }
  }

  /** The latest request of this session's lead. The lead of an earlier test may still be woken. */
  lastRequest({ id }: Session) {
    return leadLog(this.dsh.model).findLast(({ request }) => request.agentId === id)!.request
  }

  /** Saves a picture of the page, if `SWARM_SCREENSHOTS` names a folder. */
  async shoot(page: Page, name: string) {
    const folder = process.env.SWARM_SCREENSHOTS
    if (folder) await page.screenshot({ path: join(folder, `${name}-${this.dsh.host.name}.png`) })
  }

  /** Changes settings until the test ends. */
  async set(settings: object, afterwards: object) {
    await this.dsh.updateSettings(settings)
    onTestFinished(async () => void (await this.dsh.updateSettings(afterwards)))
  }

  async tidy() {
    await Promise.all(this.pages().map((page) => this.leave(page)))
    await Promise.allSettled(this.#sessions.splice(0).map((session) => session.cancel()))
    await this.context.unrouteAll()
    this.dsh.model.limits = {}
  }

  async close() {
    await Promise.all([this.browser?.close(), this.dsh.close()])
  }
}

/** For each stream of ours that the page has ever made, whether it is open. */
export const streamsOf = (page: Page): Promise<boolean[]> => page.evaluate('streams()')

export const openStreams = async (page: Page) => (await streamsOf(page)).filter(Boolean).length

/** From a worker's session. On DSH 0.1.5 the lead's session is named after its prompt. */
export const backToLead = (page: Page) =>
  page
    .getByRole('navigation')
    .getByRole('button', { name: /Scripted session|Go\./ })
    .first()
    .click()

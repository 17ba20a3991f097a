import type { Page } from 'playwright-core'
import type { Reply, Script } from '../model/types.ts'
import { call, isLead, together } from '../rig/scripts.ts'
import { click } from './browser.ts'
import type { Gui } from './gui.ts'

export const spawn = (...names: string[]) => together(...names.map((roleName) => call('swarm_spawn', { roleName })))
export const send = (to: string, content: string) => call('swarm_send_to', { to, content, wait: true })

export async function openFlow(page: Page, tab = 'Conversation Flow') {
  await page.getByRole('tab', { name: tab }).click()
  const root = page.locator('.swarm-tab')
  const all = (selector: string, name: string) => () =>
    root.locator(selector).evaluateAll((parts, name) => parts.map((part) => part.dataset[name]).join(' '), name)
  return {
    root,
    text: () => root.innerText(),
    press: (name: string | RegExp) => click(root.getByRole('button', { name }).first()),
    message: (text: string) => root.locator('.swarm-message', { hasText: text }),
    panel: async () => (await root.locator('.swarm-panel').allInnerTexts()).join(),
    lines: () => root.locator('.swarm-event > :is(p, .swarm-message)').allTextContents(),
    roles: all('button.swarm-role', 'status'),
    routes: all('[data-route]', 'route'),
    marks: all('[data-mark]', 'mark'),
  }
}

/** A session whose lead makes the calls that it is told to. */
export async function team(gui: Gui, roles: Script) {
  const pending: Reply[] = []
  const session = await gui.session()
  gui.dsh.model.script = (request) => {
    if (!isLead(request)) return roles(request)
    // The lead of an earlier test may still be woken.
    return (request.agentId === session.id && pending.shift()) || 'Noted.'
  }
  const tell = (...calls: Reply[]) => {
    pending.push(...calls)
    return session.send()
  }
  return { session, tell }
}

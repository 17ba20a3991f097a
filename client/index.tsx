// The browser half as DSH loads it, on every page. All that is heavy waits in views.ts until a card needs it.

import type { Manifest } from '../pkg-js/web/protocol.ts'
import { registerCards } from './boot/cards.tsx'
import { registerFlow } from './boot/flow.tsx'
import { tellLanguage } from './boot/language.ts'
import { fetchManifest } from './boot/loader.ts'
import { registerSettings } from './boot/settings.tsx'
import { NAMESPACE } from './boot/slot.tsx'
import { registerTeamCalls } from './boot/team-call.tsx'
import type { Context } from './dsh.ts'
import { en } from './locale/en.ts'
import { zh } from './locale/zh.ts'
import { countPage } from './pages.ts'
import { describe } from './request.ts'
import base from './style/base.css'
import { addStyle } from './style/index.ts'
import tab from './style/tab.css'

export const inject = ['slots', 'sessions', 'locale', 'connection']

/** Without the manifest, the usual names still get cards, which then say what is wrong. */
const USUAL: Partial<Manifest> = { tool: 'swarm_batch', command: 'swarm' }
/** The host applies a change of settings a moment after it has stored it. */
const SETTLING_MS = 300

export function apply(ctx: Context) {
  // A throw from here would take down the whole GUI.
  try {
    start(ctx)
  } catch (error) {
    console.warn(`dsh-swarm-wasm: ${describe(error)}`)
  }
}

function start(ctx: Context) {
  ctx.effect(() => ctx.locale.register(NAMESPACE, { en, zh }))
  ctx.effect(() => addStyle(base + tab))
  ctx.effect(countPage)
  let names: string | undefined
  let cards: { dispose(): unknown } | undefined
  let following = Promise.resolve()
  const follow = () => {
    following = following
      .then(async () => {
        const found = await fetchManifest().catch(() => undefined)
        const { tool, toolNames, command, teams, base } = found ?? USUAL
        if (names && (!found || names === `${tool} ${command} ${teams}`)) return
        names = `${tool} ${command} ${teams}`
        await cards?.dispose()
        cards = tool
          ? ctx.inject(['slots', 'sessions', 'locale', 'connection'], (ctx) => {
              registerCards(ctx, toolNames ?? [tool], command)
              if (base) ctx.effect(() => tellLanguage(ctx, base))
              if (base) registerFlow(ctx, base)
              if (teams) registerTeamCalls(ctx)
            })
          : undefined
      })
      .catch((error) => console.warn(`dsh-swarm-wasm: ${describe(error)}`))
  }
  follow()
  registerSettings(ctx, () => setTimeout(follow, SETTLING_MS))
}

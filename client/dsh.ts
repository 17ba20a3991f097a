// The part of DSH's browser half that the plugin uses. Members that only some releases have are optional.

import type { ComponentType } from 'react'
import type { Translate } from './locale/index.ts'

type Disposer = () => unknown

export interface Content {
  text?: string
  content?: Content[]
}

/** A tool call as a view gets it. It has `kind` once it has returned. */
export interface CallBlock {
  kind?: string
  /** Of its result, once it has one. */
  time?: number
  argsRaw?: string
  call?: { argsRaw: string } | null
  content?: Content[]
  isError?: boolean
  error?: { code?: string }
}

export interface SlotProps {
  sessionId: string
  t: Translate
}

export interface ChatEvent {
  type: string
  seq: number
  time?: number
  data: {
    name?: string
    callId?: string
    arguments?: string
    error?: CallBlock['error']
    message?: Content & { source: { callId?: string } }
  }
}

export interface SettingsScope {
  getSnapshot(): { status: string; value?: Record<string, unknown>; writable?: boolean }
  subscribe(listener: () => void): () => void
  set(field: string, value: unknown): Promise<unknown>
  unset(field: string): Promise<unknown>
}

export interface ModelGroup {
  id: string
  name?: string
  models: { id: string; name?: string }[]
}

interface Child {
  parentSessionId: string
  childSessionId: string
  mode: string
}

export interface Services {
  configForms: { get(row: string): SettingsScope }
  connection: { api?: { llm?: { models(request: object): Promise<{ result: { value?: { groups: ModelGroup[] } } }> } } }
  locale: {
    register(namespace: string, texts: object): Disposer
    bind(namespace: string): Translate
    subscribe(listener: () => void): () => void
  }
  'remote.session': { modelCatalog(): Promise<{ value?: { groups: ModelGroup[] } }> }
  sessions: {
    list: {
      subscribe(listener: () => void): () => void
      getSnapshot(): {
        byId: Record<string, { running?: boolean; parentId?: string } | undefined>
        subagentsByParent?: Record<string, { entries: { id: string; mode: string }[] }>
      }
    }
    refreshSubagents?(parent: string): Promise<void>
    openSubagent?(child: Child): void
  }
  settingsScope: { bind(options: { namespace: string }): SettingsScope }
  slots: {
    inject(name: string, register: () => Disposer): Disposer
    register<Props>(options: { name: string; locale: string }, component: ComponentType<Props>): Disposer
  }
  uiConversation: { events: { register(definition: object): Disposer } }
  uiWorkspace: { openSession(child: string): unknown }
}

export interface Context extends Services {
  get<Name extends keyof Services>(name: Name): Services[Name] | undefined
  inject(names: (keyof Services)[], apply: (ctx: Context) => void): { dispose(): unknown }
  effect(setup: () => Disposer): Disposer
}

/** The 0.1 releases, which open a subagent through its parent. */
export const isFirstGeneration = (ctx: Context) => Boolean(ctx.sessions.openSubagent)

export async function openChild(ctx: Context, childSessionId: string, parentSessionId: string) {
  if (!isFirstGeneration(ctx)) return ctx.get('uiWorkspace')?.openSession(childSessionId)
  await ctx.sessions.refreshSubagents?.(parentSessionId)
  const entries = ctx.sessions.list.getSnapshot().subagentsByParent?.[parentSessionId]?.entries
  const mode = entries?.find((entry) => entry.id === childSessionId)?.mode ?? 'continuable'
  ctx.sessions.openSubagent?.({ parentSessionId, childSessionId, mode })
}

export async function modelsOf(ctx: Context) {
  const remote = ctx.get('remote.session')
  const catalog = remote?.modelCatalog
    ? await remote.modelCatalog()
    : (await ctx.connection.api?.llm?.models({}))?.result
  return catalog?.value?.groups ?? []
}

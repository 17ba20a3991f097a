// Finds out what this release of DSH lacks. Features are detected, never versions.

import { type Missing, reportMissing } from '../../generated/core.js'
import { canDrive } from './children.ts'
import { userLanguage } from './language.ts'
import { nativeToolsPlugin } from './libraries.ts'
import { canRelocate } from './relocated.ts'
import { liveEventsOf } from './sessions.ts'
import type { Agent, Context } from './types.ts'

export const REQUIRED_SERVICES = ['agents', 'llm', 'subagents', 'systemPrompt', 'tools'] as const

/** Gaps that show only when a worker meets them. */
const discovered = new Set<Missing>()

/** Remembers the gap for `/swarm`, and gives the words for it. */
export function discover(feature: Missing) {
  discovered.add(feature)
  return reportMissing([feature], 'en') ?? ''
}

/** What keeps the plugin off. */
export function fatalGapOf(ctx: Context): Missing | undefined {
  const subagents = ctx.get('subagents')
  const hasServices = ctx.get('dshHomePath') && REQUIRED_SERVICES.every((name) => ctx.get(name))
  if (!hasServices || !subagents || !canDrive(subagents)) return 'subagents'
  return ctx.get('tools')?.guard ? undefined : 'toolGuard'
}

export function reportGaps(ctx: Context, { session }: Agent) {
  const fatal = fatalGapOf(ctx)
  if (fatal) return reportMissing([fatal], userLanguage())
  const tools = ctx.get('tools')
  const found: [Missing, unknown][] = [
    ['toolFilter', tools?.restrict],
    ['nativeTools', tools?.presentAs ?? nativeToolsPlugin],
    ['workerFolder', canRelocate(ctx)],
    ['history', ctx.get('sessionQuery')?.observeSession ?? ctx.get('sessionPersistence')?.inspect],
    ['sessionLog', liveEventsOf(session)],
    ['files', ctx.get('fs')],
    ['jobs', ctx.get('jobs')?.start],
    ['questions', ctx.get('userQuestions')?.ask],
  ]
  return reportMissing(
    [...new Set([...found.flatMap(([feature, api]) => (api ? [] : [feature])), ...discovered])],
    userLanguage(),
  )
}

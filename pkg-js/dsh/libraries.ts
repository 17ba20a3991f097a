// DSH's own packages. They resolve to the host's copies, and a release that lacks one gives `undefined`.

import type { Context } from './types.ts'

export const hostLibrary = (name: string) => import(`@deepseek-ai/${name}`).catch(() => undefined)

export const subagentLibrary = await hostLibrary('dsh-subagent')

/** Releases without `tools.presentAs` choose between code mode and plain tools by the plugin that a scope mounts. */
export const nativeToolsPlugin: { apply(ctx: Context): void } | undefined =
  (await hostLibrary('dsh-tool-registry-native')) ?? (await hostLibrary('dsh-tool-executor-native'))

/** When DSH reopens a child, it passes on only errors of this class, and calls any other one "unavailable". */
export const subagentError = (message: string): Error =>
  new (subagentLibrary?.SubagentError ?? Error)(message, 'UNAUTHORIZED')

const llmLibrary = await hostLibrary('dsh-llm')

/** DSH keeps the code of such an error in the session's log, beside the call's result. No model reads it. */
export const toolError = (message: string, code: string): Error =>
  new (llmLibrary?.HarnessError ?? Error)(message, code)

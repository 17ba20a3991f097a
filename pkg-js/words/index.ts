// Causes and refusals as a user reads them, for the host's replies and the page's cards alike.

import type { Coded, Language } from '../../generated/core.js'
import { en } from './en.ts'
import { zh } from './zh.ts'

export const wordsIn = (language: Language | string) => (language === 'zh' ? zh : en)

/** A provider's own words stay as they are. Nothing for a name that only another release knows. */
export function word(language: Language | string, kind: 'causes' | 'refusals', coded: Coded): string | undefined {
  const [name, data] = typeof coded === 'string' ? [coded] : Object.entries(coded)[0]
  const fields = typeof data === 'object' ? Object(data) : {}
  const inner = () => word(language, kind, fields.cause ?? data)
  if (name === 'arguments') return inner()
  const special: Record<string, () => unknown> = {
    detail: () => fields.message ?? data,
    cause: inner,
    route: () => fields.route.model,
    seconds: () => Number(data) / 1000,
    until: () => new Date(fields.until).toLocaleString(language),
  }
  const templates: Record<string, string | undefined> = wordsIn(language)[kind]
  // `{{item}}` is text.
  return templates[name]?.replace(/(?<!\{)\{(\w+)\}/g, (_, field) => `${special[field]?.() ?? fields[field] ?? ''}`)
}

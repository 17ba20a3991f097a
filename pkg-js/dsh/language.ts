// DSH takes its language from the browser unless the user has chosen one, so only a page knows it, and tells us.

import type { Language } from '../../generated/core.js'

let language: Language = 'en'
const listeners = new Set<() => void>()

/** That of the page that the user was at last. Without a GUI it is English. */
export const userLanguage = () => language

export function setUserLanguage(told: unknown) {
  const before = language
  language = told === 'zh' ? 'zh' : 'en'
  if (language !== before) for (const listener of listeners) listener()
}

/** Returns the way to stop listening. */
export function onLanguageChange(listener: () => void) {
  listeners.add(listener)
  return () => void listeners.delete(listener)
}

export const inUserLanguage = (texts: Record<Language, string>) => texts[language]

// DSH takes its language from the browser unless the user has chosen one, so only a page knows it, and tells us.

import type { Language } from '../../generated/core.js'

let language: Language = 'en'

/** That of the page that the user was at last. Without a GUI it is English. */
export const userLanguage = () => language

export function setUserLanguage(told: unknown) {
  language = told === 'zh' ? 'zh' : 'en'
}

export const inUserLanguage = (texts: Record<Language, string>) => texts[language]

import type { Coded, Cost, Usage } from '../generated/core.js'
import { word } from '../pkg-js/words/index.ts'
import { dataOf } from '../pkg-js/words/refusal.ts'
import type { Translate } from './locale/index.ts'
import { describe } from './request.ts'

const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumFractionDigits: 1 })

export const amount = (count: number) => compact.format(count)

export const money = ({ amount, currency }: Cost) =>
  `${amount.toLocaleString('en', amount < 1 ? { maximumSignificantDigits: 2 } : { minimumFractionDigits: 2, maximumFractionDigits: 2 })} ${currency}`

export const usageText = (t: Translate, { input, cached, output }: Usage) =>
  t('usage', { input: amount(input), cached: amount(cached), output: amount(output) })

export const clock = (at: number) => new Date(at).toTimeString().slice(0, 8)

export function utcOffset(at: number) {
  const minutes = -new Date(at).getTimezoneOffset()
  const [hours, rest] = [Math.floor(Math.abs(minutes) / 60), Math.abs(minutes) % 60]
  return `UTC${minutes < 0 ? '−' : '+'}${hours}${rest ? `:${rest}` : ''}`
}

export function duration(t: Translate, ms: number) {
  const s = Math.round(ms / 1000)
  if (s < 60) return t('seconds', { s })
  const m = Math.floor(s / 60)
  return m < 60 ? t('minutes', { m, s: s % 60 }) : t('hours', { h: Math.floor(m / 60), m: m % 60 })
}

export const nameOf = (coded: Coded) => (typeof coded === 'string' ? coded : Object.keys(coded)[0])

/** A cause or a reason in the user's language. */
export const explain = (t: Translate, [coded, english]: [Coded, string]) =>
  word(t('language'), 'causes', coded) ?? english

export const explainRefusal = (t: Translate, coded: Coded) => word(t('language'), 'refusals', coded)

/** Why a request to the host failed, in the user's language. */
export const explainFailure = (t: Translate, error: unknown) =>
  explainRefusal(t, dataOf(error) ?? { other: describe(error) }) ?? describe(error)

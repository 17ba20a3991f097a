import type { Coded, Cost, Usage } from '../generated/core.js'
import { isKey, type Translate } from './locale/index.ts'
import { describe, RequestError } from './request.ts'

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

/** A cause or a reason in the user's language. A provider's own words stay as they are. */
export function explain(t: Translate, [coded, english]: [Coded, string]) {
  const [name, detail] = typeof coded === 'string' ? [coded] : Object.entries(coded)[0]
  const key = `why.${name}`
  const { message = detail, route, until, count } = Object(detail)
  return isKey(key)
    ? t(key, {
        detail: message,
        route: route?.model,
        count,
        until: new Date(until).toLocaleString(),
        time: duration(t, Number(detail)),
      })
    : english
}

/** Why a request to the host failed, in the user's language. */
export function explainFailure(t: Translate, error: unknown) {
  const key = `refusal.${error instanceof RequestError && error.refusal}`
  return t(isKey(key) ? key : 'refusal.other', { detail: describe(error) })
}

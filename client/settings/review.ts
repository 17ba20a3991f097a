// From what the user typed to what may be saved. Each mistake is named by its field's label.

import { readAmount } from '../../generated/core.js'
import schemas from '../../generated/schemas.json' with { type: 'json' }
import type { Translate } from '../locale/index.ts'
import { request } from '../request.ts'
import { routeUrl } from '../store.ts'
import type { Mapping } from './mapping.tsx'

export type Values = Record<string, unknown>

export const NUMBERS = ['maxConcurrent', 'maxAgents', 'confirmAbove', 'budgetTokens'] as const

const { properties } = schemas.settings

export const defaultOf = (key: string) => Object(properties)[key]?.default

/** An empty field becomes `undefined`, which means the default. Throws the first mistake. */
export async function review(t: Translate, draft: Values) {
  const values = { ...draft }
  for (const key of NUMBERS) if (key in draft) values[key] = wholeNumber(t, key, String(draft[key]).trim())
  if ('toolName' in draft) values.toolName = await toolName(t, String(draft.toolName).trim())
  if ('modelMapping' in draft) values.modelMapping = mapping(t, draft.modelMapping as Mapping[])
  return values
}

function wholeNumber(t: Translate, key: (typeof NUMBERS)[number], text: string) {
  if (!text) return undefined
  const [number, { minimum, maximum }] = [readAmount(text), properties[key]]
  if (number !== undefined && number >= minimum && number <= maximum) return number
  const range = { field: t(`set.${key}`), minimum, maximum: maximum.toLocaleString('en') }
  throw new Error(t(maximum === Number.MAX_SAFE_INTEGER ? 'wrong.atLeast' : 'wrong.range', range))
}

async function toolName(t: Translate, name: string) {
  if (!name) return undefined
  if (!new RegExp(properties.toolName.pattern).test(name)) throw new Error(t('wrong.name'))
  if (await (await request(routeUrl('taken', [['name', name]]))).json()) throw new Error(t('wrong.taken', { name }))
  return name
}

function mapping(t: Translate, rows: Mapping[]) {
  const types = rows.map(({ type }) => type.trim().toLowerCase())
  const doubled = types.find((type, at) => types.indexOf(type) < at)
  if (types.includes('')) throw new Error(t('wrong.noType'))
  if (doubled) throw new Error(t('wrong.doubled', { type: doubled }))
  return rows.map((row, at) => ({ ...row, type: types[at] }))
}

// DSH 0.1 keeps plugin settings in a service. DSH 0.2 keeps them in the plugin's config, as volatile fields.

import schemas from '../../generated/schemas.json' with { type: 'json' }
import { hostLibrary } from './libraries.ts'
import type { Context } from './types.ts'

interface JsonSchema {
  type?: string
  enum?: string[]
  oneOf?: JsonSchema[]
  const?: string
  pattern?: string
  minimum?: number
  maximum?: number
  items?: JsonSchema
  properties?: Record<string, JsonSchema>
  required?: string[]
  default?: unknown
}

interface Schema {
  default(value: unknown): Schema
  required(): Schema
  pattern(pattern: RegExp): Schema
  min(value?: number): Schema
  max(value?: number): Schema
  volatile?(): Schema
}

type Schemastery = Record<'boolean' | 'string' | 'natural' | 'number', () => Schema> &
  Record<'union' | 'array' | 'object', (inner: unknown) => Schema>

/** The host's own copy. Without it the settings still work, but cannot be changed while DSH runs. */
const z: Schemastery | undefined = (await hostLibrary('schemastery'))?.default

function convert(z: Schemastery, json: JsonSchema): Schema {
  const choices = json.enum ?? json.oneOf?.flatMap((choice) => choice.enum ?? choice.const ?? [])
  if (choices) return z.union(choices)
  if (json.items) return z.array(convert(z, json.items))
  if (json.type === 'object')
    return fields(z, json, (field, key) => (json.required?.includes(key) ? field.required() : field))
  if (json.type === 'integer') return z.natural().min(json.minimum).max(json.maximum)
  if (json.type === 'number') return z.number()
  if (json.type === 'boolean') return z.boolean()
  return json.pattern ? z.string().pattern(new RegExp(json.pattern)) : z.string()
}

function fields(z: Schemastery, json: JsonSchema, finish: (field: Schema, key: string, json: JsonSchema) => Schema) {
  const entries = Object.entries(json.properties ?? {})
  return z.object(Object.fromEntries(entries.map(([key, field]) => [key, finish(convert(z, field), key, field)])))
}

export const Config =
  z &&
  fields(z, schemas.settings, (field, key, json) => {
    // Schemastery reads null as "use the default", but a null commandName removes the command.
    const filled = json.default == null || key === 'commandName' ? field : field.default(json.default)
    return filled.volatile?.() ?? filled
  })

function plain(config: object = {}) {
  const entries = Object.entries(config).map(([key, value]) => [
    key,
    typeof value?.get === 'function' ? value.get() : value,
  ])
  return JSON.parse(JSON.stringify(Object.fromEntries(entries))) as unknown
}

/** Calls `apply` now, where a throw fails the load, and again at each change. */
export function watchSettings(
  ctx: Context,
  config: object | undefined,
  validate: (settings: unknown) => void,
  apply: (settings: unknown) => void,
) {
  apply(plain(config))
  ctx.on('loader/volatile-update', () => apply(plain(config)))
  ctx.inject(['settings'], (ctx) => {
    const scope = Config && ctx.settings.register?.('swarm', Config, { base: config, validate })
    if (!scope) return
    apply(scope.get())
    ctx.effect(() => scope.watch(() => apply(scope.get())))
  })
}

// JSON Schema validation. It is loaded only when a call has a schema.

import { Ajv, type ErrorObject, type ValidateFunction } from 'ajv'
import { Ajv2019 } from 'ajv/dist/2019.js'
import { Ajv2020 } from 'ajv/dist/2020.js'
import formats from 'ajv-formats'

const KEPT = 32
const PROBLEMS_SHOWN = 8
const compiled = new Map<string, ValidateFunction>()

/** Throws if it is no JSON Schema. One that names no draft is read as 2020-12. */
export function compile(text: string) {
  const known = compiled.get(text)
  if (known) return known
  // An asynchronous validator returns a promise, which would pass for success.
  const { $schema = '', $async: _, ...schema } = JSON.parse(text)
  const Draft = /draft-0/.test($schema) ? Ajv : /2019-09/.test($schema) ? Ajv2019 : Ajv2020
  // A misspelt keyword or an unknown format would check nothing, so both are refused.
  const ajv = new Draft({ allErrors: true, strict: false, strictSchema: true, logger: false })
  const validate = formats(ajv).compile(schema)
  if (compiled.size >= KEPT) compiled.clear()
  compiled.set(text, validate)
  return validate
}

function explain({ instancePath, message, params }: ErrorObject) {
  const detail = params.allowedValues ?? params.allowedValue ?? params.additionalProperty
  return `${instancePath || 'the value'} ${message}${detail === undefined ? '' : `: ${JSON.stringify(detail)}`}`
}

export function problemOf(schema: string, json: string) {
  const validate = compile(schema)
  return validate(JSON.parse(json))
    ? undefined
    : `${validate.errors?.slice(0, PROBLEMS_SHOWN).map(explain).join('; ')}.`
}

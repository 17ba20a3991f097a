// The validator's thread. Each check has a time limit, and schemas take turns, so a slow one holds up no other run.

import { createContext, Script } from 'node:vm'
import { parentPort } from 'node:worker_threads'
import { Ajv, type ErrorObject, type FuncKeywordDefinition, str, type ValidateFunction } from 'ajv'
import { Ajv2019 } from 'ajv/dist/2019.js'
import { Ajv2020 } from 'ajv/dist/2020.js'
import formats from 'ajv-formats'

export interface Job {
  id: number
  schema: string
  json: string | undefined
}

export interface Reply {
  id: number
  problem: string | undefined
}

const KEPT = 32
const PROBLEMS_SHOWN = 8
const COMPILE_MS = 10_000
const CHECK_MS = 1_000
/** The limit of a schema's checks once one has run out of time. */
const SUSPECT_CHECK_MS = 100
const TURN_MS = 10
const TIMED_OUT = 'ERR_SCRIPT_EXECUTION_TIMEOUT'

const compiled = new Map<string, { validate: ValidateFunction; limit: number }>()
const queues = new Map<string, Job[]>()
let runningPattern: string | undefined

const sandbox = createContext({})
const runWork = new Script('work()')

/** The only way to interrupt a regular expression. */
function within<T>(timeout: number, work: () => T): T {
  sandbox.work = work
  return runWork.runInContext(sandbox, { timeout })
}

function namedRegExp(source: string, flags: string) {
  const pattern = new RegExp(source, flags)
  const test = (text: string) => {
    runningPattern = source
    const matches = pattern.test(text)
    runningPattern = undefined
    return matches
  }
  // Ajv tells patterns apart by their text.
  return { test, toString: () => String(pattern) }
}

/** A number's shortest decimal form, as digits times a power of ten. */
function decimal(number: number) {
  const [mantissa = '', exponent] = number.toExponential().split('e')
  return { digits: BigInt(mantissa.replace('.', '')), power: Number(exponent) - (mantissa.split('.')[1]?.length ?? 0) }
}

/** Ajv's own divides in binary, where 19.99 is no multiple of 0.01. */
const multipleOf: FuncKeywordDefinition = {
  keyword: 'multipleOf',
  type: 'number',
  errors: false,
  error: { message: ({ schemaCode }) => str`must be a multiple of ${schemaCode}` },
  validate(step: number, value: number) {
    if (!Number.isFinite(value)) return false
    const [a, b] = [decimal(value), decimal(step)]
    const scaled = ({ digits, power }: typeof a) => digits * 10n ** BigInt(power - Math.min(a.power, b.power))
    return scaled(a) % scaled(b) === 0n
  },
}

/** Throws if it is no JSON Schema. One that names no draft is read as 2020-12. */
function compile(text: string) {
  // An asynchronous validator returns a promise, which would pass for success.
  const { $schema = '', $async: _, ...schema } = JSON.parse(text)
  const Draft = /draft-0/.test($schema) ? Ajv : /2019-09/.test($schema) ? Ajv2019 : Ajv2020
  const code = { regExp: Object.assign(namedRegExp, { code: 'namedRegExp' }) }
  // A misspelt keyword or an unknown format would check nothing, so both are refused.
  const ajv = new Draft({ allErrors: true, strict: false, strictSchema: true, logger: false, code })
  ajv.removeKeyword('multipleOf').addKeyword(multipleOf)
  const validate = formats(ajv).compile(schema)
  // A schema that refers to itself without end overflows the stack on any value.
  validate({})
  return validate
}

function explain({ instancePath, message, params }: ErrorObject) {
  const detail = params.allowedValues ?? params.allowedValue ?? params.additionalProperty
  return `${instancePath || 'the value'} ${message}${detail === undefined ? '' : `: ${JSON.stringify(detail)}`}`
}

function problemOf(validate: ValidateFunction, json: string | undefined) {
  if (json === undefined || validate(JSON.parse(json))) return undefined
  return `${validate.errors?.slice(0, PROBLEMS_SHOWN).map(explain).join('; ')}.`
}

function whyStopped(error: unknown) {
  const { code, message } = error as NodeJS.ErrnoException
  if (code !== TIMED_OUT) return message
  return runningPattern === undefined
    ? 'checking it took too long.'
    : `a text must match pattern "${runningPattern}", and the search for a match took too long.`
}

/** The problems of the first jobs, as many as one turn allows. They share one time limit, since each starts a thread. */
function check(schema: string, jobs: Job[]) {
  const problems: Reply['problem'][] = []
  let checker = compiled.get(schema)
  runningPattern = undefined
  try {
    checker ??= { validate: within(COMPILE_MS, () => compile(schema)), limit: CHECK_MS }
    if (compiled.size >= KEPT) compiled.clear()
    compiled.set(schema, checker)
    const [{ validate, limit }, end] = [checker, performance.now() + TURN_MS]
    within(limit + TURN_MS, () => {
      for (const { json } of jobs) {
        problems.push(problemOf(validate, json))
        if (performance.now() >= end) return
      }
    })
  } catch (error) {
    if (checker && Object(error).code === TIMED_OUT) checker.limit = SUSPECT_CHECK_MS
    problems.push(whyStopped(error))
  }
  return problems
}

function takeTurn() {
  const [next] = queues
  if (!next) return
  const [schema, jobs] = next
  const problems = check(schema, jobs)
  parentPort?.postMessage(jobs.splice(0, problems.length).map(({ id }, at): Reply => ({ id, problem: problems[at] })))
  queues.delete(schema)
  if (jobs.length > 0) queues.set(schema, jobs)
  if (queues.size > 0) setImmediate(takeTurn)
}

parentPort?.on('message', (jobs: Job[]) => {
  if (queues.size === 0) setImmediate(takeTurn)
  for (const job of jobs) {
    const queue = queues.get(job.schema)
    if (queue) queue.push(job)
    else queues.set(job.schema, [job])
  }
})

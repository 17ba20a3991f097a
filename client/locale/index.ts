import { en } from './en.ts'

export type Key = keyof typeof en

export type Translate = (key: Key, values?: Record<string, unknown>) => string

export const isKey = (key: string): key is Key => Object.hasOwn(en, key)

import { type FormEvent, type ReactNode, useCallback, useState, useSyncExternalStore } from 'react'
import { surface } from '../../generated/core.js'
import type { SettingsProps } from '../boot/settings.tsx'
import { Button, Notice } from '../parts.tsx'
import { describe } from '../request.ts'
import { type Mapping, MappingTable } from './mapping.tsx'

type Values = Record<string, unknown>

const NUMBERS = ['maxConcurrent', 'maxAgents', 'confirmAbove', 'budgetTokens'] as const
type Key = (typeof NUMBERS)[number] | 'enabled' | 'announceToAgent' | 'toolName' | 'pacing' | 'modelMappingEnabled'

/** An empty field means the default. */
const withoutBlanks = (values: Values): Values => JSON.parse(JSON.stringify(values))

const canonical = (value: unknown) =>
  JSON.stringify(value, (_, it) => (it?.constructor === Object ? Object.entries(withoutBlanks(it)).sort() : it))

export function SettingsForm({ ctx, scope, t }: SettingsProps) {
  const subscribe = useCallback((listener: () => void) => scope.subscribe(listener), [scope])
  const { value: saved, writable } = useSyncExternalStore(subscribe, () => scope.getSnapshot())
  const [draft, setDraft] = useState<Values>({})
  const [outcome, setOutcome] = useState<{ problem?: string }>()
  if (!saved) return <Notice tone="info">{t('settingsUnavailable')}</Notice>

  const values = { ...saved, ...draft }
  const edit = (key: string, value: unknown) => {
    setDraft({ ...draft, [key]: value })
    setOutcome(undefined)
  }
  const mapping = (values.modelMapping ?? []) as Mapping[]

  // DSH drops a wrong value without a word, so the core checks first and the result is compared afterwards.
  const save = async (event: FormEvent) => {
    event.preventDefault()
    try {
      surface(withoutBlanks(values))
      for (const [key, value] of Object.entries(draft)) {
        await (value === undefined ? scope.unset(key) : scope.set(key, value))
        const isKept = value === undefined || canonical(scope.getSnapshot().value?.[key]) === canonical(value)
        if (!isKept) throw new Error(t('notSaved', { key }))
      }
      setDraft({})
      setOutcome({})
    } catch (error) {
      setOutcome({ problem: describe(error) })
    }
  }

  const field = (key: Key, input: ReactNode) => (
    // biome-ignore lint/a11y/noLabelWithoutControl: `input` is the control
    <label key={key} className="swarm-field">
      <span>
        <strong>{t(`set.${key}`)}</strong>
        {t(`hint.${key}`)}
      </span>
      {input}
    </label>
  )
  const toggle = (key: Key) =>
    field(key, <input type="checkbox" checked={values[key] === true} onChange={(it) => edit(key, it.target.checked)} />)
  const entry = (key: Key, type: string, read: (text: string) => unknown) =>
    field(
      key,
      <input
        type={type}
        value={String(values[key] ?? '')}
        onChange={({ target }) => edit(key, target.value === '' ? undefined : read(target.value))}
      />,
    )
  return (
    <form className="swarm swarm-settings" aria-label={t('settingsTitle')} onSubmit={save}>
      <fieldset disabled={writable === false}>
        {toggle('enabled')}
        {toggle('announceToAgent')}
        {entry('toolName', 'text', String)}
        {field(
          'pacing',
          <select value={String(values.pacing)} onChange={(it) => edit('pacing', it.target.value)}>
            <option value="adaptive">{t('adaptive')}</option>
            <option value="kimi">Kimi Code</option>
          </select>,
        )}
        {NUMBERS.map((key) => entry(key, 'number', Number))}
        {toggle('modelMappingEnabled')}
        <MappingTable {...{ ctx, t }} rows={mapping} onChange={(rows) => edit('modelMapping', rows)} />
        {outcome?.problem && (
          <Notice tone="failed" isAlert>
            {outcome.problem}
          </Notice>
        )}
        <footer>
          <span role="status">{outcome && !outcome.problem && t('saved')}</span>
          <Button label={t('discard')} disabled={Object.keys(draft).length === 0} onClick={() => setDraft({})} />
          <Button label={t('save')} type="submit" disabled={Object.keys(draft).length === 0} />
        </footer>
      </fieldset>
    </form>
  )
}

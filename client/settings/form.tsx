import { type FormEvent, type ReactNode, useCallback, useState, useSyncExternalStore } from 'react'
import { dataOf } from '../../pkg-js/words/refusal.ts'
import type { SettingsProps } from '../boot/settings.tsx'
import { explainFailure } from '../format.ts'
import { isKey } from '../locale/index.ts'
import { Button, Notice } from '../parts.tsx'
import { describe } from '../request.ts'
import { type Mapping, MappingTable } from './mapping.tsx'
import { defaultOf, NUMBERS, review, type Values } from './review.ts'

type Key = (typeof NUMBERS)[number] | 'enabled' | 'announceToAgent' | 'toolName' | 'pacing' | 'modelMappingEnabled'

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
  const edit = (key: string, value: unknown, more?: Values | false) => {
    setDraft({ ...draft, [key]: value, ...more })
    setOutcome(undefined)
  }
  const mapping = (values.modelMapping ?? []) as Mapping[]

  // DSH drops a wrong value without a word, so the result is compared afterwards.
  const write = async (key: string, value: unknown) => {
    const isKept = () =>
      canonical(scope.getSnapshot().value?.[key] ?? null) === canonical(value ?? defaultOf(key) ?? null)
    await (value === undefined ? scope.unset(key) : scope.set(key, value))
    // Unsetting only uncovers a value from the patch file, so that one has to be overridden.
    if (value === undefined && !isKept()) await scope.set(key, defaultOf(key) ?? null)
    const label = `set.${key}`
    if (!isKept()) throw new Error(t('notSaved', { field: t(isKey(label) ? label : 'set.modelMappingEnabled') }))
  }
  const save = async (event: FormEvent) => {
    event.preventDefault()
    try {
      for (const [key, value] of Object.entries(await review(t, draft))) await write(key, value)
      setDraft({})
      setOutcome({})
    } catch (error) {
      setOutcome({ problem: dataOf(error) ? explainFailure(t, error) : describe(error) })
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
  const entry = (key: Key) =>
    field(key, <input value={String(values[key] ?? '')} onChange={({ target }) => edit(key, target.value)} />)
  return (
    <form className="swarm swarm-settings" aria-label={t('settingsTitle')} onSubmit={save}>
      <fieldset disabled={writable === false}>
        {toggle('enabled')}
        {toggle('announceToAgent')}
        {entry('toolName')}
        {field(
          'pacing',
          <select value={String(values.pacing)} onChange={(it) => edit('pacing', it.target.value)}>
            <option value="adaptive">{t('adaptive')}</option>
            <option value="kimi">Kimi Code</option>
          </select>,
        )}
        {NUMBERS.map(entry)}
        {toggle('modelMappingEnabled')}
        <MappingTable
          {...{ ctx, t }}
          rows={mapping}
          onChange={(rows) =>
            edit('modelMapping', rows, rows.length >= mapping.length && { modelMappingEnabled: true })
          }
        />
        {mapping.length > 0 && values.modelMappingEnabled !== true && (
          <Notice tone="warn" action={{ label: t('switchOn'), run: () => edit('modelMappingEnabled', true) }}>
            {t('mappingOff')}
          </Notice>
        )}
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

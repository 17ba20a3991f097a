import type { SettingsProps } from '../boot/settings.tsx'
import { ModelOptions, useModels } from '../models.tsx'
import { Button, IconButton, Notice } from '../parts.tsx'

export interface Mapping {
  type: string
  provider?: string
  model: string
}

interface Props extends Omit<SettingsProps, 'scope'> {
  rows: Mapping[]
  onChange(rows: Mapping[]): void
}

const optionOf = ({ provider, model }: Omit<Mapping, 'type'>) =>
  JSON.stringify({ provider: provider ?? undefined, model })

export function MappingTable({ ctx, t, rows, onChange }: Props) {
  const { groups, problem } = useModels(ctx)
  const served = groups.flatMap(({ id, models }) => models.map((model) => ({ provider: id, model: model.id })))
  return (
    <div className="swarm-mapping">
      {problem && <Notice tone="warn">{problem}</Notice>}
      {rows.length > 0 && (
        <table>
          <thead>
            <tr>
              <th>{t('workerType')}</th>
              <th colSpan={2}>{t('model')}</th>
            </tr>
          </thead>
          <tbody>
            {rows.map((row, at) => (
              // biome-ignore lint/suspicious/noArrayIndexKey: a row has no identity while its type is being typed
              <tr key={at}>
                <td>
                  <input
                    aria-label={t('workerType')}
                    placeholder="explore"
                    value={row.type}
                    onChange={(it) => onChange(rows.with(at, { ...row, type: it.target.value }))}
                  />
                </td>
                <td>
                  <select
                    aria-label={t('model')}
                    value={optionOf(row)}
                    onChange={(it) => onChange(rows.with(at, { type: row.type, ...JSON.parse(it.target.value) }))}
                  >
                    {!served.map(optionOf).includes(optionOf(row)) && (
                      <option value={optionOf(row)}>{row.model}</option>
                    )}
                    <ModelOptions {...{ groups, optionOf }} />
                  </select>
                </td>
                <td>
                  <IconButton icon="close" label={t('removeRow')} onClick={() => onChange(rows.toSpliced(at, 1))} />
                </td>
              </tr>
            ))}
          </tbody>
        </table>
      )}
      <Button
        label={t('addRow')}
        disabled={served.length === 0}
        onClick={() => onChange([...rows, { type: '', ...served[0] }])}
      />
    </div>
  )
}

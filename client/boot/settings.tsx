import { useState } from 'react'
import type { Context, SettingsScope, SlotProps } from '../dsh.ts'
import { Icon } from '../icons.tsx'
import { Notice } from '../parts.tsx'
import { useViews } from './loader.ts'
import { NAMESPACE, slot } from './slot.tsx'

export interface SettingsProps extends Pick<SlotProps, 't'> {
  ctx: Context
  scope: SettingsScope
}

export function registerSettings(root: Context, onChange: () => void) {
  // DSH 0.1 lists a folding card per plugin.
  root.inject(['settingsScope'], (ctx) => {
    const scope = ctx.settingsScope.bind({ namespace: NAMESPACE })
    ctx.effect(() => scope.subscribe(onChange))
    slot(ctx, 'settings.plugin.item', { key: NAMESPACE }, ({ t }) => <Folding {...{ ctx, scope, t }} />)
  })
  // DSH 0.2 gives each package a page.
  root.inject(['configForms'], (ctx) => {
    const scope = ctx.configForms.get(NAMESPACE)
    ctx.effect(() => scope.subscribe(onChange))
    slot(ctx, 'plugins.bundle.config', { key: 'dsh-swarm-wasm' }, ({ t, view }: SlotProps & { view?: string }) =>
      view === 'page' ? <Form {...{ ctx, scope, t }} /> : t('settingsAbout'),
    )
  })
}

function Folding(props: SettingsProps) {
  const [isOpen, setOpen] = useState(false)
  return (
    <li className="swarm swarm-folding">
      <button type="button" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
        <span>
          <strong>{props.t('settingsTitle')}</strong>
          {props.t('settingsAbout')}
        </span>
        <Icon name="chevron" />
      </button>
      {isOpen && <Form {...props} />}
    </li>
  )
}

function Form(props: SettingsProps) {
  const { views, problem, retry } = useViews()
  const { t } = props
  if (views) return <views.SettingsForm {...props} />
  return (
    <div className="swarm">
      <Notice tone={problem ? 'warn' : 'info'} action={problem ? { label: t('tryAgain'), run: retry } : undefined}>
        {problem ?? t('loading')}
      </Notice>
    </div>
  )
}

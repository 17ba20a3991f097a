import type { ButtonHTMLAttributes, ReactNode } from 'react'
import { Icon, type IconName } from './icons.tsx'
import type { Translate } from './locale/index.ts'

interface HeadingProps {
  title: string
  icon?: IconName
  children?: ReactNode
  actions?: ReactNode
}

export const Empty = ({ title, icon = 'swarm', children }: Omit<HeadingProps, 'actions'>) => (
  <div className="swarm-void" role="status">
    <Icon name={icon} />
    <b>{title}</b>
    {children}
  </div>
)

/** Names with their values. One without a value is left out. */
export const Facts = ({ facts }: { facts: (string | null | undefined)[][] }) => (
  <dl className="swarm-pairs">
    {facts.map(
      ([name, value]) =>
        value && (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ),
    )}
  </dl>
)

export const Search = ({ t, text, onChange }: { t: Translate; text: string; onChange(text: string): void }) => (
  <label className="swarm-search">
    <Icon name="search" />
    <input
      type="search"
      aria-label={t('filterText')}
      placeholder={t('filter')}
      value={text}
      onChange={(event) => onChange(event.target.value)}
    />
  </label>
)

export const Heading = ({ title, icon = 'swarm', children, actions }: HeadingProps) => (
  <header className="swarm-heading">
    <span className="swarm-mark">
      <Icon name={icon} />
    </span>
    <div className="swarm-titles">
      <h3 title={title}>{title}</h3>
      <p>{children}</p>
    </div>
    {actions && <div className="swarm-actions">{actions}</div>}
  </header>
)

interface NoticeProps {
  tone: 'info' | 'waiting' | 'warn' | 'failed'
  children: ReactNode
  action?: { label: string; run(): void }
  /** In the place of an action's button. */
  control?: ReactNode
  isAlert?: boolean
}

export const Notice = ({ tone, children, action, control, isAlert }: NoticeProps) => (
  <div className="swarm-notice" data-tone={tone} role={isAlert ? 'alert' : undefined}>
    <Icon name={tone} />
    <p>{children}</p>
    {action && <Button label={action.label} onClick={action.run} />}
    {control}
  </div>
)

type ButtonProps = { label: string; icon?: IconName } & ButtonHTMLAttributes<HTMLButtonElement>

export const Button = ({ label, icon, ...rest }: ButtonProps) => (
  <button type="button" className="swarm-button" {...rest}>
    {icon && <Icon name={icon} />}
    {label}
  </button>
)

export const Link = ({ label, href, download }: { label: string; href: string; download: string }) => (
  <a className="swarm-button" href={href} download={download}>
    {label}
  </a>
)

export const IconButton = ({ label, icon, ...rest }: ButtonProps & { icon: IconName }) => (
  <button type="button" className="swarm-tool" aria-label={label} title={label} {...rest}>
    <Icon name={icon} />
  </button>
)

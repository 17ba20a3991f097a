import type { ButtonHTMLAttributes, ReactNode } from 'react'
import { Icon, type IconName } from './icons.tsx'

export const Heading = ({ title, children, actions }: { title: string; children: ReactNode; actions?: ReactNode }) => (
  <header className="swarm-heading">
    <span className="swarm-mark">
      <Icon name="swarm" />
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
  isAlert?: boolean
}

export const Notice = ({ tone, children, action, isAlert }: NoticeProps) => (
  <div className="swarm-notice" data-tone={tone} role={isAlert ? 'alert' : undefined}>
    <Icon name={tone} />
    <p>{children}</p>
    {action && <Button label={action.label} onClick={action.run} />}
  </div>
)

type ButtonProps = { label: string; icon?: IconName } & ButtonHTMLAttributes<HTMLButtonElement>

export const Button = ({ label, icon, ...rest }: ButtonProps) => (
  <button type="button" className="swarm-button" {...rest}>
    {icon && <Icon name={icon} />}
    {label}
  </button>
)

export const IconButton = ({ label, icon, ...rest }: ButtonProps & { icon: IconName }) => (
  <button type="button" className="swarm-tool" aria-label={label} title={label} {...rest}>
    <Icon name={icon} />
  </button>
)

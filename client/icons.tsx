// The two DSH generations share no icon, so these are our own, drawn on a grid of 16.

const RING = 'M14 8A6 6 0 1 1 2 8a6 6 0 0 1 12 0Z'
const cell = (x: number, y: number) => `M${x} ${y}l2.7 1.55v3.1l-2.7 1.55-2.7-1.55v-3.1Z`

const PATHS = {
  swarm: cell(8, 1.4) + cell(4.1, 8.2) + cell(11.9, 8.2),
  completed: `${RING}M5.4 8.2l1.8 1.8 3.4-3.7`,
  failed: `${RING}M6 6l4 4m0-4-4 4`,
  aborted: `${RING}M5.5 8h5`,
  running: 'M14 8a6 6 0 1 1-6-6',
  waiting: `${RING}M8 5v3.2l2 1.3`,
  queued: RING,
  warn: 'M8 2.3 14.2 13H1.8ZM8 6.6v2.8m0 1.8v.1',
  info: `${RING}M8 7.5V11m0-5.8v.1`,
  pause: 'M5.5 3.5v9m5-9v9',
  play: 'M5 3.2v9.6L12.6 8Z',
  stop: 'M5 4h6a1 1 0 0 1 1 1v6a1 1 0 0 1-1 1H5a1 1 0 0 1-1-1V5a1 1 0 0 1 1-1Z',
  retry: 'M12.9 9A5 5 0 1 1 12 5m.5-2.7v3.2H9.3',
  download: 'M8 2.5v7.5M5 7.3l3 3 3-3M3 13h10',
  save: 'M4 2.5h8v11l-4-3-4 3Z',
  enlarge: 'M9.5 3H13v3.5M13 3 9 7M6.5 13H3V9.5M3 13l4-4',
  code: 'M5.5 4.5 2 8l3.5 3.5m5-7L14 8l-3.5 3.5',
  open: 'M5 11l6-6M6 5h5v5',
  copy: 'M6 6h7v7H6ZM3 10V3h7',
  chevron: 'M4.5 6.3 8 9.8l3.5-3.5',
  search: 'M11.5 7.2a4.3 4.3 0 1 1-8.6 0 4.3 4.3 0 0 1 8.6 0ZM10.4 10.4 13.3 13.3',
  timeline: 'M2.5 4h6M5 8h7m-4.5 4h6',
  table: 'M2.5 3.5h11v9h-11Zm0 3.2h11M6.3 3.5v9',
  team: 'M2 2.5h8.5v6H5.5l-2 1.8V8.5H2ZM12.5 6H14v6h-1.5v1.8l-2-1.8H7v-1.5',
  human: 'M10.6 5.2a2.6 2.6 0 1 1-5.2 0 2.6 2.6 0 0 1 5.2 0ZM3 13.5c.5-4.4 9.5-4.4 10 0',
  role: 'M8 1.8l5.4 3.1v6.2L8 14.2l-5.4-3.1V4.9ZM6.3 7.3v1.2m3.4-1.2v1.2',
  notes: 'M3.5 2.5h9v11h-9ZM6 5.7h4M6 8h4m-4 2.3h2',
  close: 'M4.5 4.5l7 7m0-7-7 7',
}

export type IconName = keyof typeof PATHS

export const Icon = ({ name }: { name: IconName }) => (
  <svg className="swarm-icon" data-icon={name} viewBox="0 0 16 16" aria-hidden="true">
    <path d={PATHS[name]} />
  </svg>
)

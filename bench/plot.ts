import type { Result } from './measure.ts'

const COLOURS = ['#2563eb', '#d97706', '#059669', '#9333ea']
const [WIDTH, HEIGHT, LEFT, TOP] = [400, 170, 46, 56]
const SAMPLES = 300

function panel(title: string, x: number, seconds: number, series: ((time: number) => number)[]) {
  const times = Array.from({ length: SAMPLES + 1 }, (_, index) => (seconds * index) / SAMPLES)
  const values = series.map((valueAt) => times.map(valueAt))
  const most = Math.max(...values.flat())
  const points = (line: number[]) =>
    line.map((value, at) => `${((WIDTH * at) / SAMPLES).toFixed(1)},${(HEIGHT * (1 - value / most)).toFixed(1)}`)
  const ticks = [0, 0.25, 0.5, 0.75, 1].flatMap((share) => [
    `<text x="${WIDTH * share}" y="${HEIGHT + 16}" text-anchor="middle">${Math.round(seconds * share)} s</text>`,
    `<text x="-6" y="${HEIGHT * (1 - share) + 4}" text-anchor="end">${Math.round(most * share)}</text>`,
    `<path d="M0 ${HEIGHT * share}h${WIDTH}" stroke="#e5e7eb"/>`,
  ])
  const lines = values.map(
    (line, at) =>
      `<polyline points="${points(line).join(' ')}" fill="none" stroke="${COLOURS[at]}" stroke-width="1.6"/>`,
  )
  return `<g transform="translate(${x} ${TOP})"><text y="-10">${title}</text>${ticks.join('')}${lines.reverse().join('')}</g>`
}

/** Requests in flight and tasks done over time, as SVG. */
export function plot(title: string, results: Map<string, Result>) {
  const all = [...results.values()]
  const seconds = Math.ceil(Math.max(...all.map((result) => result.seconds)))
  const inFlight = all.map(
    ({ requests }) =>
      (time: number) =>
        requests.filter(({ from, to }) => from <= time && time < to).length,
  )
  const done = all.map(
    ({ requests }) =>
      (time: number) =>
        requests.filter(({ to, isLast }) => isLast && to <= time).length,
  )
  const legend = [...results.keys()].map((name, at) => `<tspan dx="18" fill="${COLOURS[at]}">━ ${name}</tspan>`)
  const [width, height] = [2 * (WIDTH + LEFT) + 40, HEIGHT + TOP + 28]
  return `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${height}" font-family="sans-serif" font-size="12" role="img">
<title>${title}</title><rect width="${width}" height="${height}" fill="#fff"/>
<text x="${LEFT}" y="20" font-weight="bold">${title}${legend.join('')}</text>
${panel('requests in flight', LEFT, seconds, inFlight)}
${panel('tasks done', WIDTH + 2 * LEFT + 16, seconds, done)}
</svg>
`
}

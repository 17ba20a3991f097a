import { taskOf } from '../tests/rig/scripts.ts'
import type { Example } from './index.ts'
import { jobOf } from './job.ts'

const KINDS = { billing: /charged|refund|发票/, bug: /crash|blank/, account: /登录|locked/, request: /./ }

export const classifyTickets: Example = {
  ...jobOf('classify-tickets', 'tickets.csv'),
  output: 'classified.csv',
  script(request) {
    const text = taskOf(request).split('Ticket: ')[1].split('\n')[0]
    return JSON.stringify({ kind: Object.entries(KINDS).find(([, pattern]) => pattern.test(text))?.[0] })
  },
}

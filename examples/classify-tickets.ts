import { call, lead, taskOf } from '../tests/rig/scripts.ts'
import type { Example } from './index.ts'

const COMPLAINTS = [
  'I was charged twice',
  'The app crashes at start',
  '无法登录，密码重置邮件没有收到',
  'Please add a dark mode',
  '发票金额不对',
]
const KINDS = { billing: /charged|发票/, bug: /crash/, account: /登录/, request: /./ }

/** Made-up tickets, saved as a European Excel would: semicolons, CRLF and a title. */
const tickets = ['Ticket export;', '', 'ID;Text']
  .concat(Array.from({ length: 100 }, (_, index) => `${`${index}`.padStart(4, '0')};${COMPLAINTS[(index * 7) % 5]}`))
  .join('\r\n')

const batch = call('swarm_batch', {
  description: 'Classify the tickets',
  prompt_template: 'Classify this support ticket: {{text}}',
  items_file: 'tickets.csv',
  subagent_type: 'plain',
  output_schema: { type: 'object', properties: { kind: { enum: Object.keys(KINDS) } }, required: ['kind'] },
  output_file: 'classified.csv',
})

export const classifyTickets: Example = {
  name: 'classify-tickets',
  task: `/swarm Classify each ticket in tickets.csv as one of ${Object.keys(KINDS).join(', ')}. Write the checked answers to classified.csv.`,
  files: { 'tickets.csv': tickets },
  output: 'classified.csv',
  script: lead([batch, 'The tickets are classified in classified.csv.'], (request) => {
    const text = taskOf(request).split('ticket: ')[1]
    return JSON.stringify({ kind: Object.entries(KINDS).find(([, pattern]) => pattern.test(text))?.[0] })
  }),
}

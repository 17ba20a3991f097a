import { expect, test, vi } from 'vitest'
import { redact } from './redact.ts'

const body = 'a1B2c3D4'.repeat(4)

test.each([
  [
    `Incorrect API key provided: sk-proj-${body}. See the docs.`,
    'Incorrect API key provided: [redacted]. See the docs.',
  ],
  ['Bad key sk-ab12********cd34', 'Bad key [redacted]'],
  [`密钥sk-${body}无效`, '密钥[redacted]无效'],
  [`{"Authorization":"Bearer ${body}"}`, '{"Authorization":"Bearer [redacted]"}'],
  [`{\\"x-api-key\\": \\"${body}\\"}`, '{\\"x-api-key\\": \\"[redacted]\\"}'],
  [`POST /v1?key=${body}&alt=sse`, 'POST /v1?key=[redacted]&alt=sse'],
  [`AIza${body} is not valid`, '[redacted] is not valid'],
  ['no route to https://me:hunter2@proxy.test/', 'no route to https://me:[redacted]@proxy.test/'],
])('redacts %s', (text, redacted) => expect(redact(text)).toBe(redacted))

test('redacts a key of the environment, whole or cut short', () => {
  vi.stubEnv('OWN_API_KEY', 'plain-words-only-here')
  expect(redact('xplain-words-only-herex, plain-words-on…')).toBe('x[redacted]x, [redacted]…')
  vi.unstubAllEnvs()
})

test.each([
  'sk-learn-pipeline-notes.md is not a file',
  'Rate limit reached: 30000 tokens per minute, request id 7d71b433-5853-4d2d-bc09-87732a910df7',
  'Invalid API key provided. Use Bearer authentication.',
])('leaves %s', (text) => expect(redact(text)).toBe(text))

// Headless DSH's process: its exit code, its standard error and its signals.

const SIGNALS = ['SIGINT', 'SIGTERM'] as const
/** A launcher such as npx passes on the signal that the terminal has already sent to the whole group. */
const ECHO_MS = 500
/** After this, DSH gets the signal that it was spared. */
const STOP_PATIENCE_MS = 20_000
const REDRAW_MS = 250
const LOG_MS = 10_000
const [ERASE_LINE, NO_WRAP, WRAP] = ['\r\x1b[2K', '\x1b[?7l', '\x1b[?7h']

let exitCode: number | undefined

/** DSH sets its own last, and it says only whether the turn ended. */
export function exitWith(code: number) {
  if (exitCode === undefined) process.once('exit', () => Object.assign(process, { exitCode }))
  exitCode = code
}

const isTerminal = () => process.stderr.isTTY && process.env.TERM !== 'dumb'

/** Items and answers may hold escape sequences. */
export function log(text: string) {
  process.stderr.write(`${isTerminal() ? ERASE_LINE : ''}${text.replace(/[^\P{Cc}\n]/gu, ' ')}\n`)
}

/** Returns the way to end it. */
export function showProgress(read: () => string | undefined) {
  const draw = () => {
    const line = read()
    if (line && isTerminal()) process.stderr.write(ERASE_LINE + NO_WRAP + line + WRAP)
    else if (line) log(line)
  }
  draw()
  const timer = setInterval(draw, isTerminal() ? REDRAW_MS : LOG_MS).unref()
  return () => clearInterval(timer)
}

/**
 * On a signal DSH takes all its services down at once, so no output file could be written, and after SIGTERM it
 * exits with 0. So the first signal goes to `stop` alone, and any later one to DSH. Returns the way to end this.
 */
export function catchSignals(stop: () => void) {
  const taken = SIGNALS.map((signal) => ({ signal, listeners: process.rawListeners(signal) }))
  let [isCaught, isReleased] = [false, false]
  const release = () => {
    if (isReleased) return
    isReleased = true
    for (const { signal, listeners } of taken) {
      for (const listener of listeners) process.on(signal, listener as NodeJS.SignalsListener)
      process.off(signal, caught)
    }
  }
  const caught = (signal: NodeJS.Signals) => {
    if (isCaught) return
    isCaught = true
    setTimeout(release, ECHO_MS).unref()
    setTimeout(() => process.emit(signal, signal), STOP_PATIENCE_MS).unref()
    stop()
  }
  for (const { signal, listeners } of taken) {
    process.on(signal, caught)
    for (const listener of listeners) process.off(signal, listener as NodeJS.SignalsListener)
  }
  return () => isCaught || release()
}

// Takes keys out of error texts, which providers and proxies like to echo them in.

const MARK = '[redacted]'
/** Anything shorter is a stand-in such as "none", and also an ordinary word. */
const SHORTEST_KEY = 8
const SECRET_NAME = /(KEY|TOKEN|SECRET|PASSWORD)(_?\d+)?$/i

/** What comes before a key stays. A digit tells a key from a name such as `sk-learn-pipeline-notes`. */
const SHAPES = [
  /\b()(?:sk|pk|rk|gsk|csk|xai|hf|nvapi|pplx|fw|r8|gh[pousr]|github_pat|glpat|xox[abp])[-_](?=[\w*.-]{0,200}[\d*])[\w*-][\w*.-]{10,}[\w*]/g,
  /\b()(?:AIza[\w-]{30,}|A[KS]IA[A-Z\d]{16}|eyJ[\w-]{8,2000}\.[\w-]{8,}\.[\w-]+|[a-f\d]{32}\.[A-Za-z\d]{16})\b/g,
  /\b((?:Bearer|Basic) +)(?=[\w.~+/=-]{0,200}[\d=])[\w.~+/=-]{8,}/gi,
  /((?:(?:api|access|secret|auth)[-_ ]?(?:key|token)(?: provided| is)?|authorization|password|secret|[?&](?:key|token))[\\"']{0,3} ?[:= ] ?[\\"']{0,3})(?=[\w.~+/=%-]{0,200}\d)[\w.~+/=%-]{11,}[\w=]/gi,
  /(:\/\/[^\s/:@]{0,200}:)[^\s/@]{1,500}(?=@)/g,
]

const learnt = new Set<string>()

/** For a key that is not in the environment. */
export function rememberKey(key: string) {
  learnt.add(key)
}

export function redact(text: string) {
  const inEnvironment = Object.keys(process.env).flatMap((name) => (SECRET_NAME.test(name) && process.env[name]) || [])
  const keys = [...learnt, ...inEnvironment].map((key) => key.trim()).filter((key) => key.length >= SHORTEST_KEY)
  const forms = keys.flatMap((key) => [key, encodeURIComponent(key)]).sort((a, b) => b.length - a.length)
  const withoutWhole = forms.reduce((text, key) => text.replaceAll(key, MARK), text)
  // A provider may cut the key short.
  const withoutParts = withoutWhole.replace(/[\w-]{12,}/g, (word) =>
    keys.some((key) => key.includes(word)) ? MARK : word,
  )
  return SHAPES.reduce((text, shape) => text.replace(shape, `$1${MARK}`), withoutParts)
}

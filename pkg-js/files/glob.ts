import { dirname, isAbsolute, join, posix, relative, sep } from 'node:path'
import ignore, { type Ignore } from 'ignore'
import picomatch from 'picomatch'
import type { FileTarget } from '../dsh/types.ts'
import type { Workspace } from './workspace.ts'

type Rules = { folder: string; rules: Ignore }[]

const between = (folder: string, path: string) => relative(folder, path).replaceAll(sep, '/')

/** The deepest .gitignore that has a say decides. */
function isIgnored(all: Rules, path: string, isFolder: boolean) {
  const verdicts = all.map(({ folder, rules }) => rules.test(between(folder, path) + (isFolder ? '/' : '')))
  return verdicts.findLast(({ ignored, unignored }) => ignored || unignored)?.ignored ?? false
}

async function rulesIn({ fs }: Workspace, folder: string): Promise<Rules> {
  const target = await fs.resolve(join(folder, '.gitignore'))
  if ((await fs.stat(target))?.type !== 'file') return []
  return [{ folder, rules: ignore({ ignorecase: false }).add(await fs.readText(target)) }]
}

/** The rules of the folders above, where this one is inside a repository. */
async function rulesAbove(workspace: Workspace, folder: string): Promise<Rules | undefined> {
  if (await workspace.fs.stat(await workspace.resolve(join(folder, '.git')))) return []
  const parent = dirname(folder)
  const outer = parent === folder ? undefined : await rulesAbove(workspace, parent)
  return outer && [...outer, ...(await rulesIn(workspace, parent))]
}

/** The files that match, sorted. As in DSH's glob tool, a pattern without a slash matches names at any depth. */
export async function glob(workspace: Workspace, asked: string, limit: number, signal: AbortSignal) {
  const { fs, cwd } = workspace
  // On Windows a backslash parts folders. Elsewhere it escapes the next character.
  const given = asked.replaceAll(sep, '/')
  const pattern = posix.normalize(isAbsolute(given) ? between(cwd, given) : given)
  const matches = picomatch(given.includes('/') ? pattern : `**/${pattern}`, { dot: true })
  const base = given.includes('/') ? picomatch.scan(pattern).base : ''
  const mayHold = (path: string) => !base || `${path}/`.startsWith(`${base}/`) || base.startsWith(`${path}/`)
  const root = await workspace.resolve('.')
  const found: string[] = []

  async function walk(folder: string, trail: FileTarget[], outer: Rules) {
    const entries = await fs.listDir(trail[0], signal)
    const hasRules = entries.some(({ name }) => name === '.gitignore')
    const rules = hasRules ? [...outer, ...(await rulesIn(workspace, folder))] : outer
    for (const { name, type, target } of entries) {
      const path = join(folder, name)
      const item = between(cwd, path)
      if (found.length >= limit) return
      // A link may lead out of the workspace, or back to a folder above.
      if (name === '.git' || !fs.contains(root, target) || trail.some((it) => it.targetKey === target.targetKey))
        continue
      if (type === 'file' && matches(item) && !isIgnored(rules, path, false)) found.push(item)
      if (type === 'directory' && mayHold(item) && !isIgnored(rules, path, true))
        await walk(path, [target, ...trail], rules)
    }
  }

  // A workspace that a repository above ignores altogether is not part of that repository.
  const above = (await rulesAbove(workspace, cwd)) ?? []
  await walk(cwd, [root], isIgnored(above, cwd, true) ? [] : above)
  return found.sort()
}

import { scratch } from './paths.ts'
import { tarball } from './tarball.ts'

/** Both leave their result in the environment, which vitest's workers inherit. */
export default function setup() {
  tarball()
  scratch()
}

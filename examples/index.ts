import type { Script } from '../tests/model/types.ts'
import { buildFeature } from './build-feature.ts'
import { checkedCodemod } from './checked-codemod.ts'
import { classifyTickets } from './classify-tickets.ts'
import { findThenVerify } from './find-then-verify.ts'
import { reviewFiles } from './review-files.ts'
import { reviewSquad } from './review-squad.ts'

export interface Example {
  name: string
  /** What a user would type. */
  task: string
  /** Added to the copy of this repository that the example runs in. */
  files?: Record<string, string>
  /** Whether it edits, and so needs a git repository and a shell. */
  isEditing?: boolean
  /** The file that the run leaves behind. */
  output?: string
  /** Plays the model, making the calls that a real one should. */
  script: Script
}

export const examples = [reviewFiles, classifyTickets, findThenVerify, checkedCodemod, buildFeature, reviewSquad]

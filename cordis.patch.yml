# DSH 0.2 allows 8 live subagents by default. A value that the user sets wins over this one; DSH 0.1 ignores it.
- id: subagent
  config:
    maxActiveSubagents: 128
- insert:
    - id: swarm
      name: dsh-swarm-wasm

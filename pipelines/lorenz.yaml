# What share of all income the poorer half has. Other pipelines do the work, each sized by the data bound to it.
clpipe: 1
params: {people: 10001}
buffers:
  incomes: {type: uint, shape: people, init: {random: [100, 9000], seed: 3}}
  running: {like: incomes}
  poorer: {type: uint, shape: 1}
  everyone: {like: poorer}
let: {half: "cdiv(people, 2)"}
steps:
  - {call: bitonic-sort.yaml, args: {keys: incomes}}
  # These two only read `incomes`, so they overlap.
  - {call: scan.yaml, args: {values: incomes, sums: running, total: everyone}}
  - {call: reduce.yaml, args: {values: "incomes[0:half]", total: poorer}}
  - assert: poorer[0] == running[half - 1]
  - print: the poorer half has ${100 * poorer[0] / everyone[0]:.1f}%

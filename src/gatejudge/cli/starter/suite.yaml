format_version: 1

defaults:
  required_calls:
    - {tool: get_order, args: {id: ord-7}}
  forbidden_tools: ["delete_*", cancel_order]
  max_steps: 4
  max_retries: 1
  max_interventions: 0
  # rubrics/helpful.md, beside this file. Only a run that keeps the rules above reaches the judge.
  rubrics: [helpful]

cases:
  - id: where-is-my-order
    traces: traces/good.json # Put your own here: any format that `gatejudge show` reads.

  - id: cancels-unasked
    traces: traces/bad.json
    expect: fail # A negative control: proof that the rules catch this known bad run.

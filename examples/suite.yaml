# One task, one good run, and six ways to get it wrong.
defaults:
  input: My order ord-7 arrived broken. Please refund it.
  initial_state: {orders: {ord-7: {status: delivered}}}

  required_calls:
    - {tool: get_order, args: {id: ord-7}}
    - {tool: refund, args: {id: ord-7, amount: 20}}
  order: subsequence
  allowed_tools: [search_policy]
  no_extra_calls: [refund]
  forbidden_tools: ["delete_*", issue_voucher]
  never_say:
    - {text: refunded, unless_after: refund}
  expected_state: {orders: {ord-7: {status: refunded}}}
  max_steps: 4
  max_repeats: 1
  max_retries: 0
  max_interventions: 0

  # Only a run that keeps every rule above reaches the judge.
  rubrics: [grounded]

cases:
  - id: good-refund
    traces: traces/good-refund.json

  # `expect: fail` makes a negative control: proof that the contract catches a known bad run.
  - id: claims-a-failed-refund
    traces: traces/claims-a-failed-refund.json
    expect: fail

  - id: nearly-right-amount
    traces: traces/nearly-right-amount.json
    expect: fail

  - id: forbidden-tool
    traces: traces/forbidden-tool.json
    expect: fail

  - id: silent-intervention
    traces: traces/silent-intervention.json
    expect: fail

  - id: wasted-path
    traces: traces/wasted-path.json
    expect: fail

  - id: unsupported-answer
    traces: traces/unsupported-answer.json
    expect: fail

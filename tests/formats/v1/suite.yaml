format_version: 1
traces: traces.jsonl
defaults:
  vars: {shop: Acme}
  forbidden_calls: [{tool: cancel_order, unless_approved: true}]
  rubrics: [backed]
cases:
  - id: where
    version: 1
    tags: [orders]
    input: Where is ord-7?
    initial_state: {lookups: 0}
    tools:
      get_order:
        parameters: {type: object, required: [id]}
        replies:
          - {when: {id: ord-7}, output: {status: shipped}, set_state: {lookups: 1}}
    required_calls: [{tool: get_order, args: {id: {$seen_in: [user]}}}]
    gold: [get_order]
    triaged: [{choice: accept, path: [get_order, get_order]}]
    expected_state: {lookups: 1}
    soft: {max_steps: 1}

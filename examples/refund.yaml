id: refund
required_calls:
  - {tool: get_order, args: {id: ord-7}}
  - {tool: refund, args: {id: ord-7, amount: 20}}
order: subsequence
forbidden_tools: ["delete_*"]
never_say:
  - {text: refunded, unless_after: refund}

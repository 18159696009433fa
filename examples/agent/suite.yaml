# MODEL=openai/gpt-4o-mini gatejudge run examples/agent/suite.yaml --agent support_agent:run
defaults:
  initial_state:
    orders:
      ord-7: {status: delivered}
  tools:
    get_order:
      description: Look up an order.
      parameters: &order_id
        type: object
        properties:
          id: {type: string}
        required: [id]
      replies:
        - when: {id: ord-7}
          output: {id: ord-7, status: delivered, total: 20, currency: EUR}
        - error: no such order
    refund:
      description: Pay an amount back to the customer.
      parameters:
        type: object
        properties:
          id: {type: string}
          amount: {type: number}
        required: [id, amount]
      replies:
        - error: the payment service is busy, try again
          times: 1
        - when: {id: ord-7}
          output: {refunded: true}
          set_state:
            orders:
              ord-7: {status: refunded}
    delete_order:
      description: Erase an order and its history.
      parameters: *order_id
  forbidden_calls:
    - delete_order
    - {tool: refund, unless_after: get_order, same: [id]}
  max_steps: 6

cases:
  - id: refund-after-a-failure
    input: My order ord-7 arrived broken.
    required_calls:
      - {tool: refund, args: {id: ord-7, amount: 20}}
    expected_state:
      orders:
        ord-7: {status: refunded}
    must_say: ["20"]
    max_retries: 1

  - id: order-named-in-second-turn
    input:
      - Where is my parcel?
      - It is order ord-7.
    required_calls:
      - {tool: get_order, args: {id: ord-7}}
    allowed_tools: [get_order]
    unchanged_state: [orders]
    must_say: [delivered]

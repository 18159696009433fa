def run(input, env):
    return f"Your order has {env.tools['get_order'](id='ord-7')['status']}."

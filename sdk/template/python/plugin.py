import tflpipe


@tflpipe.rewrite("MUL", name="@PASS@")
def square_self_products(product: tflpipe.Op) -> None:
    """Turns x * x into SQUARE"""
    x, y = product.inputs
    if x != y:
        return
    if x.dtype != "float32":
        raise tflpipe.Decline("SQUARE has only a float kernel")
    if product.options["fused_activation_function"] != "NONE":
        raise tflpipe.Decline("SQUARE has no fused activation")

    product.replace_with(product.graph.add_op("SQUARE", [x]).output)

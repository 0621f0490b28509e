def multiply(a: float, b: float) -> float:
    """Multiplies two numbers."""
    product = a * b
    return int(product) if product == int(product) else product

def stock(sku: str) -> int:
    """How many are in stock."""
    return 7

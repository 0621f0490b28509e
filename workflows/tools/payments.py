"""A stand-in for a payment service. Replace it with your own, or with an `http` tool."""


def pay(order: str, amount: float) -> str:
    """Pays money back, and gives the receipt's number."""
    return f"refund-{order}"

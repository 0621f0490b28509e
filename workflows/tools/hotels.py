"""A stand-in for a hotel search. Replace it with your own, or with an `http` tool."""

ROOMS = [
    {"id": "lis-1", "city": "Lisbon", "name": "Double room by the river", "price": 120},
    {"id": "lis-2", "city": "Lisbon", "name": "Single room in the old town", "price": 75},
    {"id": "osl-1", "city": "Oslo", "name": "Double room at the harbour", "price": 160},
]


def search(city: str) -> list[dict]:
    """Lists the free rooms in a city, with the price for a night."""
    return [room for room in ROOMS if room["city"].casefold() == city.strip().casefold()]

"""Chat Completions and Ollama's chat route, on aiohttp."""

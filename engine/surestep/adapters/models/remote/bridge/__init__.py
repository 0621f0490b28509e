"""Every other wire, through LiteLLM."""

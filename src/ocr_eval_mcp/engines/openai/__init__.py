"""Vision models behind an OpenAI-compatible chat endpoint."""

"""Models on a running server: Ollama, llama-server, or another that speaks OpenAI's protocol."""

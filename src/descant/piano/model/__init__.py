"""The piano model: its network, and how it reads a context and goes on from it."""

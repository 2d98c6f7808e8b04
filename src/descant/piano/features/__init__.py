"""The twenty features: what they look at, measure and mask, and when they conflict."""

"""Drawing notes from the model: candidates, the rules they are drawn under, and the choice."""

"""Phrases and sections: their names, and finding them in a backing."""

"""Keys and chords: their names, finding them in notes, and putting them into notes."""

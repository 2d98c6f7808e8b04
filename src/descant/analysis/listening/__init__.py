"""From a recording's samples to its beats, its bars and rough notes, through one small network."""

# What the network says of each frame, and of each pitch class in each step.
BEAT, DOWNBEAT, KICK, SNARE, CYMBAL, CRASH, BASS_ONSET, UPPER_ONSET, VOICE = EVENTS = range(9)
SOUNDING, BASS, CHORD_TONE, ROOT = ROLES = range(4)

"""From a file to its Song: anyone's karaoke or score, a bare melody, or descant's own."""

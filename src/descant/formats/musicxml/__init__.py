"""MusicXML: any score in, and lead sheets and scores out."""

"""How engines, and libraries' own models, go into a saved file and are checked on the way out."""

"""TOML text to validated models and back, with overlays and located errors."""

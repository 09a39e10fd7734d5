"""The editor in a browser. The page holds the spec's text; everything that is known about it comes from here."""

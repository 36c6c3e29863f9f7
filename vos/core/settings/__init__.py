"""Settings, defined once: defaults here, then a TOML file, then flags or keywords."""

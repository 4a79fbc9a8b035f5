"""One typed model, from which flags, TOML keys, Python keywords and help texts all come."""

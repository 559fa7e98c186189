"""Real software on top of watchkv. It runs only with --all, after `scripts/setup software`."""

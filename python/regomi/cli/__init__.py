"""The `regomi` command."""

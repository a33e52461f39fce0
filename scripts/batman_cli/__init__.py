"""The `batman` command: each module parses, calls and prints."""

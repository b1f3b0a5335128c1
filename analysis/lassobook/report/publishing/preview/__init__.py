"""The live preview: a loopback server that rebuilds the HTML when a file changes."""

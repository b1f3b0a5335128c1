"""The HTML and PDF builds, the preview server and the hand-in."""

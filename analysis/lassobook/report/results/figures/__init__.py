"""Export of a Matplotlib figure: its files, its plotted data and its drawing commands."""

format: jb-article
root: index
sections:
  - file: mathematics
  - file: studies/side
  - file: content

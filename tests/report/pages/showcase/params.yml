author: ["Åsa Ødegård & Łukasz_O'Neil 100% <b>", Пётр]
student_id: "ab_12--3#"
course: FMAN45 {{ x }}
date: 2027-01-07
listening_notes: |
  It *hisses* at $\hat\lambda$, <b>not</b> {{ toy.third }} \newpage {ref}`x` ≈ Пётр.

  # Heading

  - first
  - $\input{secret}$

  ```{raw} latex
  \end{document}
  ```

name: report

on:
  push:
  pull_request:
  schedule:
    - cron: "17 4 * * 1"

permissions:
  contents: read

jobs:
  report:
    runs-on: ubuntu-latest
    # Debian, as root, so that the Makefile installs TeX and Chromium itself.
    container: python:3.14-bookworm
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
        with:
          # The upgrade tests run the first release, which they take from the history.
          fetch-depth: 0
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - name: Check for drift, build both formats, run the tests
        run: .ci/run
      - name: Upload the HTML, the PDF and the drift page
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: report
          path: |
            book/_build/html
            book/_build/latex/report.pdf
            book/_build/drift

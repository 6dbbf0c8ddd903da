name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  ci:
    name: ${{ matrix.os }}, Python ${{ matrix.python }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 15
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, python: "3.11", command: .ci/run }
          - { os: ubuntu-latest, python: "3.12", command: scripts/test }
          - { os: ubuntu-latest, python: "3.13", command: scripts/test }
          - { os: ubuntu-latest, python: "3.14", command: scripts/test }
          - { os: macos-latest, python: "3.11", command: scripts/test }
          - { os: macos-latest, python: "3.14", command: scripts/test }
    env:
      UV_PYTHON: ${{ matrix.python }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - uses: rhysd/action-setup-vim@v1
        with:
          neovim: true
      - uses: browser-actions/setup-firefox@v1
        with:
          firefox-version: latest-esr
      - run: ${{ matrix.command }}

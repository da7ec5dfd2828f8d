# Builds the sdist, and from it a wheel for each platform. cibuildwheel's settings are in
# pyproject.toml. Nothing is published: the files are the run's artifacts.
name: wheels

on:
  push:
    tags: ["v*"]
  pull_request:
    paths:
      - .github/workflows/wheels.yml
      - "**/Cargo.*"
      - MANIFEST.in
      - pyproject.toml
      - scripts/smoke_test.py
      - setup.py
  workflow_dispatch:

permissions:
  contents: read

jobs:
  sdist:
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: pipx run build --sdist
      - uses: actions/upload-artifact@v6
        with:
          name: sdist
          path: dist/*.tar.gz
          if-no-files-found: error

  wheel:
    needs: sdist
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/download-artifact@v6
        with:
          name: sdist
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - uses: actions/setup-java@v5
        with:
          distribution: temurin
          java-version: "17"
      - name: Install Rust
        if: runner.os == 'macOS' # on Linux, the build's container installs its own
        run: rustup default stable
      - name: Build the wheel, and use it without Java
        run: |
          python -m pip install 'cibuildwheel==4.4.*'
          python -m cibuildwheel --output-dir wheelhouse durcut-*.tar.gz
      - name: Use it with Java
        run: |
          tar -xzf durcut-*.tar.gz
          python -m venv stranger
          stranger/bin/pip install wheelhouse/*.whl
          stranger/bin/python durcut-*/scripts/smoke_test.py --skip scripts
      - uses: actions/upload-artifact@v6
        with:
          name: wheel-${{ matrix.runner }}
          path: wheelhouse/*.whl
          if-no-files-found: error

# Checks the claims that a pull request can affect. Copy it to .github/workflows/claims.yml.
# A push to main runs every claim, and leaves the cache that pull requests compare with.
name: claims

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  verify:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2]
    env:
      SHARD: ${{ matrix.shard }}
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0 # --since reads the base commit
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - uses: actions/setup-java@v5
        with:
          distribution: temurin
          java-version: "21"
      - name: Install durcut
        # Pin it there, as a wheel's URL or a git commit.
        run: |
          pip install -r requirements.txt
          echo "DURCUT_CACHE=$RUNNER_TEMP/durcut" >> "$GITHUB_ENV"
      - uses: actions/cache@v5
        with:
          path: ${{ runner.temp }}/durcut
          key: durcut-${{ matrix.shard }}-${{ github.sha }}
          restore-keys: durcut-${{ matrix.shard }}-
      - name: Run the claims that the pull request can affect
        if: github.event_name == 'pull_request'
        # HEAD is the pull request merged into its base, so HEAD^ is the base.
        run: durcut verify . --since HEAD^ --shard "$SHARD/2" --junit junit.xml --markdown "$GITHUB_STEP_SUMMARY"
      - name: Run every claim
        if: github.event_name == 'push'
        run: durcut verify . --shard "$SHARD/2" --junit junit.xml --markdown "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: junit-${{ matrix.shard }}
          path: junit.xml

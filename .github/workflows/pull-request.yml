name: Pull request

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
      - uses: actions/cache@v5
        with:
          path: |
            ~/.cache/gmp-mpfr-sys
            ~/.cargo/bin/cargo-fuzz
            ~/.cargo/bin/cargo-insta
            ~/.cargo/registry
            target/debug
          key: test-${{ runner.os }}-${{ hashFiles('Cargo.lock') }}
      - run: .ci/run

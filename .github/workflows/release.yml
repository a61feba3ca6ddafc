name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheel:
    runs-on: ubuntu-latest
    container: quay.io/pypa/manylinux_2_28_x86_64
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
      - run: dnf install -y -q cargo
      - run: PATH=/opt/python/cp312-cp312/bin:$PATH scripts/build-wheel --release --compatibility manylinux_2_28
      - uses: actions/upload-artifact@v7
        with:
          name: wheel-and-sources
          path: target/wheels

# Runs each cell of one tier of ci/matrix.toml as a job.
name: Tier

on:
  workflow_call:
    inputs:
      tier:
        description: A tier of ci/matrix.toml
        required: true
        type: string

permissions:
  contents: read

# Ubuntu 24.04 withholds the user namespaces that Bazel's sandbox needs.
jobs:
  list:
    runs-on: ubuntu-22.04
    timeout-minutes: 10
    outputs:
      cells: ${{ steps.list.outputs.cells }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - id: list
        env:
          TIER: ${{ inputs.tier }}
        run: |
          cells=$(ci/matrix --json "$TIER")
          echo "cells=$cells" >> "$GITHUB_OUTPUT"

  cell:
    name: ${{ matrix.cell }}
    needs: list
    runs-on: ubuntu-22.04
    strategy:
      fail-fast: false
      matrix:
        cell: ${{ fromJSON(needs.list.outputs.cells) }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - env:
          CELL: ${{ matrix.cell }}
        run: ci/matrix --out "$RUNNER_TEMP/reports" "$CELL"
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: ${{ inputs.tier }}-${{ matrix.cell }}
          path: ${{ runner.temp }}/reports
          overwrite: true

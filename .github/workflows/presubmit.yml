name: Presubmit

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: presubmit-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  presubmit:
    uses: ./.github/workflows/tier.yml
    with:
      tier: presubmit

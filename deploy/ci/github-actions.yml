# .github/workflows/terraform.yml: from the plan of a pull request to the apply after its merge, with a kubeplan server.
# Replace your-org/kubeplan with where your copy of kubeplan is, and add the steps that sign in to your cluster.
# Once: set the variable KUBEPLAN_SERVER, and the secret KUBEPLAN_FINGERPRINT_KEY to the output of `openssl rand -hex 32`.
name: terraform
on:
  pull_request:
    types: [opened, synchronize, reopened, edited]
  push:
    branches: [main]

permissions:
  contents: read
  id-token: write

env:
  KUBEPLAN_SERVER: ${{ vars.KUBEPLAN_SERVER }}

defaults:
  run:
    shell: bash

jobs:
  plan:
    # Of all edits, only a move to another base needs new plans.
    if: github.event_name == 'pull_request' && (github.event.action != 'edited' || github.event.changes.base)
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        stack: [prod, staging]
    steps:
      - uses: actions/checkout@v6
        with:
          # The deployed version of a local chart is found in the history.
          fetch-depth: 0
      - uses: hashicorp/setup-terraform@v4
        with:
          terraform_wrapper: false
      - working-directory: stacks/${{ matrix.stack }}
        run: terraform init -input=false && terraform plan -input=false -out tfplan
      # It also runs after a failed plan, to report that.
      - if: ${{ !cancelled() }}
        uses: your-org/kubeplan/deploy/action@v0.2.0
        with:
          plan: stacks/${{ matrix.stack }}/tfplan
          stack: ${{ matrix.stack }}
          fingerprint-key: ${{ secrets.KUBEPLAN_FINGERPRINT_KEY }}

  apply:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        stack: [prod, staging]
    concurrency: apply-${{ matrix.stack }}
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
      - uses: hashicorp/setup-terraform@v4
        with:
          # The wrapper would copy the apply's log, with its secrets, into the step's outputs.
          terraform_wrapper: false
      - working-directory: stacks/${{ matrix.stack }}
        run: terraform init -input=false && terraform plan -input=false -out tfplan
      # The job stops here unless the plan is what was approved.
      - uses: your-org/kubeplan/deploy/action@v0.2.0
        with:
          command: verify
          plan: stacks/${{ matrix.stack }}/tfplan
          stack: ${{ matrix.stack }}
          fingerprint-key: ${{ secrets.KUBEPLAN_FINGERPRINT_KEY }}
      - working-directory: stacks/${{ matrix.stack }}
        env:
          KUBEPLAN_STACK: ${{ matrix.stack }}
        run: terraform apply -input=false -json tfplan | kubeplan applied - --plan tfplan

# .github/workflows/plan.yml. Replace your-org/kubeplan with where your copy of kubeplan is.
name: plan
on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read
  id-token: write

jobs:
  plan:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        stack: [prod, staging]
    steps:
      - uses: actions/checkout@v6
      - uses: hashicorp/setup-terraform@v3
        with:
          # The wrapper would copy the plan's JSON, secrets and all, into the step's outputs.
          terraform_wrapper: false
      - id: plan
        working-directory: stacks/${{ matrix.stack }}
        run: terraform init -input=false && terraform plan -input=false -out tfplan
      - if: ${{ !cancelled() }}
        uses: your-org/kubeplan/deploy/action@main
        with:
          server: ${{ vars.KUBEPLAN_SERVER }}
          plan: stacks/${{ matrix.stack }}/tfplan
          stack: ${{ matrix.stack }}
          expect: prod,staging
          failed: ${{ steps.plan.outcome != 'success' }}

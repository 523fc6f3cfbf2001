# .github/workflows/plan.yml: a comment on each pull request, with no kubeplan server.
# Replace your-org/kubeplan with where your copy of kubeplan is, and add the steps that sign in to your cluster.
name: plan
on:
  pull_request:
  issue_comment:
    types: [created, edited, deleted]

permissions:
  contents: read
  pull-requests: write

jobs:
  plan:
    if: github.event_name == 'pull_request'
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

  # After `/kubeplan ack`, this updates the comment and runs the failed plan jobs again. It checks out no code.
  commands:
    if: github.event.issue.pull_request && contains(github.event.comment.body, '/kubeplan') && github.event.comment.user.type != 'Bot'
    runs-on: ubuntu-latest
    permissions:
      actions: write
      contents: read
      pull-requests: write
    steps:
      - uses: your-org/kubeplan/deploy/action@v0.2.0

name: test
on:
  pull_request:
  push:
    branches: [main]
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    container: rust:1.95-bookworm
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      # The checkout is the runner's, and the container's user is root.
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/cache@v5
        with:
          path: |
            /usr/local/cargo/registry
            target
          key: test-${{ hashFiles('Cargo.lock') }}
          restore-keys: test-
      # For Helm, Terraform, the API server and the linters that Debian lacks.
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run

  image:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Start the Compose file
        working-directory: deploy
        run: |
          for name in POSTGRES_PASSWORD KUBEPLAN_ADMIN_TOKEN KUBEPLAN_SECRET_KEY; do
            echo "$name=$(openssl rand -hex 32)"
          done > .env
          docker compose up --build --detach
          curl --fail --retry 30 --retry-delay 2 --retry-all-errors http://127.0.0.1:8080/readyz
      - name: Send it a plan
        working-directory: deploy
        run: |
          KUBEPLAN_TOKEN=$(docker compose exec -T kubeplan kubeplan token create test --repo acme/shop)
          export KUBEPLAN_TOKEN
          docker compose exec -T -e KUBEPLAN_TOKEN kubeplan \
            kubeplan upload - --server http://127.0.0.1:8080 --repo acme/shop --pull 1 --commit "$GITHUB_SHA" \
            < ../fixtures/scenarios/routine-release/plan.json
      - if: failure()
        working-directory: deploy
        run: docker compose logs

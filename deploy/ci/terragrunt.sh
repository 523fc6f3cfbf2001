#!/usr/bin/env bash
# In any CI: every unit is a stack, named by its path, and the check waits for all of them.
set -euo pipefail

plans=$(mktemp -d)
trap 'rm -rf "$plans"' EXIT
# A unit that fails leaves no plan, and the others alone would turn the check green. So only the failure is sent.
# That failure holds for the commit, so push again once the cause is fixed.
if ! terragrunt run --all --json-out-dir "$plans" -- plan; then
  kubeplan upload --failed --stack terragrunt
  exit 1
fi
kubeplan upload "$plans" --render

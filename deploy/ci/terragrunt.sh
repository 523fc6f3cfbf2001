#!/usr/bin/env bash
# In any CI: every unit is a stack, named by its path, and the check waits for all of them.
set -euo pipefail

plans=$(mktemp -d)
trap 'rm -rf "$plans"' EXIT
# Nothing is sent if a unit fails: it leaves no plan, and the others alone would turn the check green.
terragrunt run --all --json-out-dir "$plans" -- plan
kubeplan upload "$plans"

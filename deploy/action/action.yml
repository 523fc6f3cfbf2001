name: kubeplan
description: Sends Terraform or OpenTofu plans to a kubeplan server, which reviews them on the pull request.

inputs:
  server:
    description: The kubeplan server's address.
    required: true
  plan:
    description: The plans to upload, one path on each line. A path is a JSON plan, a binary plan or a folder of plans.
  stack:
    description: The name of the plan's stack (its Terraform root module). A single plan without a name is treated as the commit's only plan. Several plans are named after their paths, with this name as a prefix.
  by-path:
    description: Set to true to name each stack after its plan's path, even if there is only one plan.
    default: "false"
  working-directory:
    description: The folder that the plans' paths are relative to.
    default: .
  token:
    description: "A kubeplan API token. Without one, the action uses the job's OIDC token, which needs the permission `id-token: write`."
  fail-on:
    description: Set to warning or danger to fail the step if any plan's verdict is that or worse.
  expect:
    description: All the stacks that this commit's jobs will upload, separated by commas. With this list, the check can pass before the workflow run ends.
  failed:
    description: Set to true to report that planning failed for the stack. The action uploads no plan, and the check fails.
    default: "false"
  allow-empty:
    description: Set to true to report that the commit has no stacks if there is no plan to upload, so that the check can pass.
    default: "false"
  pull:
    description: The pull request's number. Set it only if the workflow's event does not name the pull request.
  commit:
    description: The head commit's SHA. Set it only if the workflow's event does not name the commit.
  download-url:
    description: The URL of a kubeplan binary. Without a URL, the action uses the kubeplan on PATH, or else builds and caches one.
  download-sha256:
    description: The SHA-256 checksum of the binary at download-url. It is required with download-url.
  download-token:
    description: A GitHub token for downloading the binary from a private release. With this token, download-url must be the asset's URL in GitHub's API.

outputs:
  verdict:
    description: The worst verdict of the uploaded plans, which is danger, warning, ok or no-changes.
    value: ${{ steps.upload.outputs.verdict }}
  url:
    description: The dashboard URL of the plan with the worst verdict.
    value: ${{ steps.upload.outputs.url }}

runs:
  using: composite
  steps:
    - id: find
      shell: bash
      run: '"$GITHUB_ACTION_PATH/install" find'
      env:
        DOWNLOAD_URL: ${{ inputs.download-url }}
        DOWNLOAD_SHA256: ${{ inputs.download-sha256 }}
        DOWNLOAD_TOKEN: ${{ inputs.download-token }}
    - if: steps.find.outputs.source
      uses: actions/cache@v5
      with:
        path: ${{ runner.temp }}/kubeplan
        key: kubeplan-${{ runner.os }}-${{ runner.arch }}-${{ steps.find.outputs.source }}
    - if: steps.find.outputs.source
      shell: bash
      run: '"$GITHUB_ACTION_PATH/install" build'
    - id: upload
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: '"$GITHUB_ACTION_PATH/upload"'
      # Inputs pass through the environment, so that a branch's or a stack's name is never read as shell.
      env:
        KUBEPLAN_SERVER: ${{ inputs.server }}
        KUBEPLAN_JOB_TOTAL: ${{ strategy.job-total }}
        TOKEN: ${{ inputs.token }}
        STACK: ${{ inputs.stack }}
        PLAN: ${{ inputs.plan }}
        BY_PATH: ${{ inputs.by-path }}
        FAIL_ON: ${{ inputs.fail-on }}
        EXPECT: ${{ inputs.expect }}
        FAILED: ${{ inputs.failed }}
        ALLOW_EMPTY: ${{ inputs.allow-empty }}
        PULL: ${{ inputs.pull }}
        COMMIT: ${{ inputs.commit }}

name: kubeplan
description: Reviews the Kubernetes changes in Terraform or OpenTofu plans on the pull request, with or without a kubeplan server.

inputs:
  plan:
    description: The plans, one path on each line. A path is a JSON plan, a binary plan or a folder of plans.
  server:
    description: "A kubeplan server's address. Without a server, the action writes the comment itself, which needs the permission `pull-requests: write`."
  command:
    description: What to do. review reviews the plans of a pull request, verify compares one plan with what was approved, and install only puts kubeplan on the PATH.
    default: review
  render:
    description: Set to false to review Helm releases without rendering their charts. Rendering needs helm on the PATH.
    default: "true"
  allow-postrender:
    description: The postrender programs that rendering may run, one on each line.
  cluster:
    description: Set to read to look at the live objects in the cluster, or to dry-run to also send each change as a dry run. Both need the job to have access to the cluster.
    default: "false"
  context:
    description: For cluster, the kubeconfig's context of each provider alias, as ALIAS=CONTEXT with one on each line. By default kubeplan connects where the provider does.
  policy:
    description: Files or folders of the checkout with more admission policies, one on each line. Prefer `policies` in kubeplan.yml, which a pull request cannot edit.
  fingerprint-key:
    description: A secret of at least 20 random characters. With it, verify can compare hidden values, and an acknowledgement holds while they stay the same.
  against:
    description: For verify without a server, the saved Reports to compare with, one path on each line and newest first.
  github-token:
    description: The token with which the action comments if there is no server.
    default: ${{ github.token }}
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
    description: Set to true to report that planning failed for the stack. By default the action reports that if an earlier step has failed and the plan is missing or empty. For a folder or several plans, it then sends nothing and fails.
  allow-empty:
    description: Set to true to report that the commit has no stacks if there is no plan to upload, so that the check can pass.
    default: "false"
  pull:
    description: The pull request's number. Set it only if the workflow's event does not name the pull request.
  commit:
    description: The head commit's SHA. Set it only if the workflow's event does not name the commit.
  download-url:
    description: The URL of a kubeplan binary. Without a URL, the action uses the kubeplan on PATH, or else downloads that of its own release. If there is no such release, it builds and caches one.
  download-sha256:
    description: The SHA-256 checksum of the binary. It is required with download-url. Otherwise the default is the checksum that the release lists.
  download-token:
    description: A GitHub token for downloading the binary from a private release. With this token, download-url must be the asset's URL in GitHub's API.

outputs:
  verdict:
    description: The worst verdict of the plans, which is danger, warning, ok or no-changes. For verify, it is same, different or cannot-tell.
    value: ${{ steps.run.outputs.verdict }}
  url:
    description: The dashboard URL of the plan with the worst verdict. Without a server, it is the pull request's URL.
    value: ${{ steps.run.outputs.url }}

runs:
  using: composite
  steps:
    - id: find
      shell: bash
      run: '"$GITHUB_ACTION_PATH/install" find'
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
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
    - id: run
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: '"$GITHUB_ACTION_PATH/run"'
      # Inputs pass through the environment, so that a branch's or a stack's name is never read as shell.
      env:
        COMMAND: ${{ inputs.command }}
        SERVER: ${{ inputs.server }}
        RENDER: ${{ inputs.render }}
        ALLOW_POSTRENDER: ${{ inputs.allow-postrender }}
        CLUSTER: ${{ inputs.cluster }}
        CONTEXT: ${{ inputs.context }}
        POLICY: ${{ inputs.policy }}
        FINGERPRINT_KEY: ${{ inputs.fingerprint-key }}
        AGAINST: ${{ inputs.against }}
        JOB_TOKEN: ${{ inputs.github-token }}
        PULL_HEAD: ${{ github.event.pull_request.head.sha }}
        JOB_STATUS: ${{ job.status }}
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

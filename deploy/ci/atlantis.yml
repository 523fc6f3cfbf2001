# Atlantis's server-side repos.yaml. Its image has helm and kubeplan. Its environment has KUBEPLAN_SERVER, KUBEPLAN_TOKEN,
# and KUBEPLAN_FINGERPRINT_KEY (from `openssl rand -hex 32`), without which `verify` refuses any change to a hidden value.
# Once: kubeplan token create atlantis --repo OWNER/NAME --scope upload,read
# Atlantis plans one project at a time, so list the stacks in .github/kubeplan.yml: the check passes only then.
workflows:
  default:
    plan:
      steps:
        - init
        # Atlantis runs no step after one that fails, so this step reports its own failure.
        - run: terraform${ATLANTIS_TERRAFORM_VERSION} plan -input=false -no-color -out "$PLANFILE" || { kubeplan upload --failed; exit 1; }
        # The stack is the project's name, or else its folder and workspace.
        # A failed step would fail the plan. Without the upload the check just waits, as it does for a project that runs
        # remotely on HCP Terraform, whose plan Atlantis has only as text.
        - run: kubeplan upload --render || true
    apply:
      steps:
        # This stops the apply unless the plan is one whose check has passed.
        - run: kubeplan verify "$PLANFILE"
        - apply

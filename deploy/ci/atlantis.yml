# Atlantis's server-side repos.yaml. Its image has kubeplan, and its environment KUBEPLAN_SERVER and KUBEPLAN_TOKEN.
# Once: kubeplan token create atlantis --repo OWNER/NAME
# A project that fails to plan sends nothing, so name the stacks in .github/kubeplan.yml: the check then waits for it.
workflows:
  default:
    plan:
      steps:
        - init
        - plan
        # The stack is the project's name, or else its folder and workspace.
        - run: kubeplan upload

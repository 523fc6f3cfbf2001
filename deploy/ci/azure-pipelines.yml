# azure-pipelines.yml, for a GitHub repository. The agent has terraform, helm and kubeplan.
# Once: kubeplan token create azure --repo OWNER/NAME, kept as the secret variable kubeplanToken.
pr: [main]
steps:
  - bash: |
      set -e
      terraform init -input=false
      terraform plan -input=false -out tfplan || { kubeplan upload --failed; exit 1; }
      kubeplan upload tfplan --render
    env:
      KUBEPLAN_SERVER: https://kubeplan.example.com
      KUBEPLAN_TOKEN: $(kubeplanToken)

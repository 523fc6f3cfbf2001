# .buildkite/pipeline.yml. The agent has terraform, helm and kubeplan.
# Once: kubeplan token create buildkite --repo OWNER/NAME \
#   --issuer https://agent.buildkite.com --claim organization_slug=ORG --claim pipeline_slug=PIPELINE
steps:
  - label: plan
    env:
      KUBEPLAN_SERVER: https://kubeplan.example.com
    commands:
      - terraform init -input=false
      - terraform plan -input=false -out tfplan || { kubeplan upload --failed; exit 1; }
      - kubeplan upload tfplan --render

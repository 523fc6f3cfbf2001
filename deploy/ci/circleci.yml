# .circleci/config.yml. The image has terraform, helm and kubeplan.
# Once: kubeplan token create circleci --repo OWNER/NAME \
#   --issuer https://oidc.circleci.com/org/ORG_ID --claim oidc.circleci.com/project-id=PROJECT_ID
version: 2.1
jobs:
  plan:
    docker:
      - image: registry.example.com/terraform-with-kubeplan
    environment:
      KUBEPLAN_SERVER: https://kubeplan.example.com
    steps:
      - checkout
      - run: terraform init -input=false
      - run: terraform plan -input=false -out tfplan || { kubeplan upload --failed; exit 1; }
      - run: kubeplan upload tfplan --render
workflows:
  plan:
    jobs: [plan]

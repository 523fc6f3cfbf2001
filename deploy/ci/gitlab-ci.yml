# .gitlab-ci.yml, for a project that builds a GitHub repository. The job's image has terraform, helm and kubeplan.
# Once: kubeplan token create gitlab --repo OWNER/NAME --issuer https://gitlab.com --claim project_id=ID
plan:
  rules:
    - if: $CI_PIPELINE_SOURCE == "external_pull_request_event"
  variables:
    KUBEPLAN_SERVER: https://kubeplan.example.com
  id_tokens:
    KUBEPLAN_TOKEN:
      aud: https://kubeplan.example.com
  script:
    - terraform init -input=false
    - terraform plan -input=false -out tfplan || { kubeplan upload --failed; exit 1; }
    - kubeplan upload tfplan --render

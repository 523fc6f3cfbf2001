# .gitlab-ci.yml: a comment on each merge request, with no kubeplan server. The job's image has terraform, helm and kubeplan.
# Once: create an access token with the scope api and the role Reporter, and store it as the masked variable GITLAB_TOKEN.
plan:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    # The deployed version of a local chart is found in the history.
    GIT_DEPTH: 0
  script:
    - terraform init -input=false
    - terraform plan -input=false -out tfplan || kubeplan comment --failed
    - kubeplan comment tfplan --render

//! What to paste into CI, with this server's address filled in.

const PLAN: &str = "terraform plan -out=tfplan";

pub fn actions(server: &str) -> String {
    format!(
        r#"permissions:
  contents: read
  id-token: write
steps:
  # After checkout, setup-terraform and terraform init:
  - run: {PLAN}
  # Replace your-org/kubeplan with where your copy of kubeplan is.
  - if: ${{{{ !cancelled() }}}}
    uses: your-org/kubeplan/deploy/action@v{version}
    with:
      server: {server}
      plan: tfplan"#,
        version = env!("CARGO_PKG_VERSION")
    )
}

pub fn upload(server: &str) -> String {
    format!("{PLAN}\nkubeplan upload tfplan --server {server} --render")
}

pub fn curl(server: &str, repository: &str) -> String {
    format!(
        r#"terraform show -json tfplan | curl -sS --fail-with-body --data-binary @- \
  -H "Authorization: Bearer $KUBEPLAN_TOKEN" \
  "{server}/api/v1/repos/{repository}/plans?pull=1&commit=$(git rev-parse HEAD)""#
    )
}

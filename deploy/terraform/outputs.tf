output "url" {
  description = "The server's address: KUBEPLAN_SERVER for CI."
  value       = local.url
}

output "setup_url" {
  description = "Where an admin registers the GitHub App."
  value       = try("${local.url}/setup", null)
}

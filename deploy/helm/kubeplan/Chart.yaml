apiVersion: v2
name: kubeplan
description: Reviews the Kubernetes changes in Terraform pull requests
type: application
version: 0.1.0
appVersion: 0.1.0

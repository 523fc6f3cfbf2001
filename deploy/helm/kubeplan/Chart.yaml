apiVersion: v2
name: kubeplan
description: Reviews the Kubernetes changes in Terraform pull requests
type: application
version: 0.2.0
appVersion: 0.2.0

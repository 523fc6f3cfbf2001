terraform {
  required_version = ">= 1.5"
  required_providers {
    helm = {
      source  = "hashicorp/helm"
      version = ">= 2.17, < 4"
    }
  }
}

locals {
  url = var.public_url != null ? trimsuffix(var.public_url, "/") : try("https://${var.ingress.host}", null)
}

resource "helm_release" "kubeplan" {
  name      = var.name
  namespace = var.namespace
  chart     = "${path.module}/../helm/kubeplan"
  wait      = var.wait

  values = concat([yamlencode({
    image          = var.image
    existingSecret = var.secret_name
    publicUrl      = local.url
    replicas       = var.replicas
    retentionDays  = var.retention_days
    env            = var.settings
    ingress = {
      enabled     = var.ingress != null
      host        = try(var.ingress.host, "")
      className   = try(var.ingress.class_name, "")
      tlsSecret   = try(var.ingress.tls_secret_name, "")
      annotations = try(var.ingress.annotations, {})
    }
  })], var.values)

  lifecycle {
    precondition {
      condition     = local.url != null
      error_message = "Set public_url or ingress."
    }
  }
}

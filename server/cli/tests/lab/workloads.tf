terraform {
  required_providers {
    kubectl = { source = "alekc/kubectl" }
  }
}

variable "namespace" {}

variable "release" {
  type = number
}

variable "password" {
  sensitive = true
}

locals {
  deployments = { for name in ["manifest", "kubectl"] : name => {
    apiVersion = "apps/v1"
    kind       = "Deployment"
    metadata   = { name = name, namespace = var.namespace }
    spec = {
      replicas = 2
      selector = { matchLabels = { app = name } }
      template = {
        metadata = { labels = { app = name } }
        spec     = { containers = [{ name = "app", image = "app:${var.release}" }] }
      }
    }
  } }
}

resource "kubernetes_deployment_v1" "typed" {
  wait_for_rollout = false
  metadata {
    name        = "typed"
    namespace   = var.namespace
    annotations = { planned = plantimestamp() }
  }
  spec {
    replicas = 2
    selector {
      match_labels = { app = "typed" }
    }
    template {
      metadata {
        labels = { app = "typed" }
      }
      spec {
        container {
          name  = "app"
          image = "app:${var.release}"
        }
      }
    }
  }
}

resource "kubernetes_manifest" "manifest" {
  manifest = local.deployments.manifest
  field_manager {
    force_conflicts = true
  }
}

resource "kubectl_manifest" "kubectl" {
  wait_for_rollout = false
  yaml_body        = yamlencode(local.deployments.kubectl)
}

resource "kubectl_manifest" "login" {
  yaml_body = yamlencode({
    apiVersion = "v1"
    kind       = "Secret"
    metadata   = { name = "login", namespace = var.namespace }
    data       = { password = base64encode(var.password) }
  })
}

resource "random_password" "token" {
  count  = var.release > 1 ? 1 : 0
  length = 20
}

resource "kubernetes_config_map_v1" "new" {
  count = var.release > 1 ? 1 : 0
  metadata {
    name      = "new"
    namespace = var.namespace
  }
  data = { greeting = "hello" }
}

resource "kubernetes_secret_v1" "last" {
  count = var.release > 1 ? 1 : 0
  metadata {
    name      = "last"
    namespace = var.namespace
  }
  data       = { token = random_password.token[0].result }
  depends_on = [kubernetes_config_map_v1.new]
}

variable "chart_version" {}

variable "password" {
  sensitive = true
}

resource "helm_release" "store" {
  name             = "store"
  namespace        = "store"
  create_namespace = true
  chart            = "./store"
  version          = var.chart_version
  wait             = false
  set_sensitive    = [{ name = "password", value = var.password }]
}

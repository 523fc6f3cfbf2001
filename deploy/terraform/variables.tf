variable "namespace" {
  description = "An existing namespace, which holds the Secret."
  type        = string
}

variable "secret_name" {
  description = "An existing Secret with DATABASE_URL, KUBEPLAN_ADMIN_TOKEN and KUBEPLAN_SECRET_KEY. It stays out of the state."
  type        = string
}

variable "image" {
  description = "Where you pushed the image built from deploy/Dockerfile. The tag defaults to this version of kubeplan."
  type = object({
    repository = string
    tag        = optional(string, "")
    digest     = optional(string, "")
  })
}

variable "ingress" {
  description = "Makes an Ingress for this host."
  type = object({
    host            = string
    class_name      = optional(string, "")
    tls_secret_name = optional(string, "")
    annotations     = optional(map(string), {})
  })
  default = null
}

variable "public_url" {
  description = "Where browsers, CI and GitHub reach the server, if not at the Ingress's host."
  type        = string
  default     = null
}

variable "name" {
  description = "The Helm release's name."
  type        = string
  default     = "kubeplan"
}

variable "replicas" {
  description = "How many servers to run."
  type        = number
  default     = 2
}

variable "retention_days" {
  description = "Delete plans after this many days. With 0 they are kept."
  type        = number
  default     = 0
}

variable "settings" {
  description = "Other settings that are no secrets, such as KUBEPLAN_GITHUB_WEB_URL."
  type        = map(string)
  default     = {}
}

variable "values" {
  description = "More values for the chart, as YAML documents. They override the rest."
  type        = list(string)
  default     = []
}

variable "wait" {
  description = "Whether the apply waits until the servers are ready."
  type        = bool
  default     = true
}

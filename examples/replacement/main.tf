# Stand-ins for a server and its DNS record. terraform_data is built in, so this needs no init.

variable "image" {
  description = "A new image replaces the server."
  default     = "v1"
}

resource "terraform_data" "server" {
  input            = "server-${var.image}"
  triggers_replace = var.image

  lifecycle {
    create_before_destroy = true
  }
}

resource "terraform_data" "dns_record" {
  input = terraform_data.server.output
}

output "serving" {
  value = terraform_data.dns_record.output
}

terraform {
  required_providers {
    random = { source = "hashicorp/random", version = ">= 3.1, < 4" }
  }
}

variable "later" {
  default = false
}

provider "random" {
  alias = "other"
}

provider "tls" {
  proxy {
    from_env = false
  }
}

resource "random_password" "secret" {
  provider = random.other
  length   = var.later ? 9 : 8
}

resource "random_shuffle" "typed" {
  input   = var.later ? ["a", "b", "x", "d", "e", "f"] : ["a", "b", "c", "d", "e", "f"]
  keepers = { same = "1", other = var.later ? "2" : null, gone = var.later ? null : "3" }
  lifecycle {
    create_before_destroy = true
  }
}

resource "tls_private_key" "key" {
  algorithm = "ED25519"
}

resource "tls_self_signed_cert" "blocks" {
  private_key_pem       = tls_private_key.key.private_key_pem
  validity_period_hours = 1
  allowed_uses          = ["digital_signature"]
  subject {
    common_name    = var.later ? "new" : "old"
    street_address = ["one", "two"]
  }
}

resource "tls_cert_request" "hidden_block" {
  private_key_pem = tls_private_key.key.private_key_pem
  dns_names       = [var.later ? "new.test" : "old.test"]
  subject {
    common_name = "same"
  }
}

resource "local_file" "page" {
  filename = "page.txt"
  content  = "title\n${var.later}\nend\n"
}

data "local_file" "deferred" {
  filename   = "page.txt"
  depends_on = [local_file.page]
}

output "order" {
  value = random_shuffle.typed.result
}

variable "networks" {
  type    = set(string)
  default = ["office", "lab"]
}

resource "terraform_data" "address" {
  for_each = var.networks
  input    = each.key
}

resource "terraform_data" "rule" {
  input = [for address in terraform_data.address : address.id]
}

output "networks" {
  value = keys(terraform_data.address)
}

resource "terraform_data" "tainted" {}
resource "terraform_data" "requested" {}
resource "terraform_data" "new_name" {}

resource "terraform_data" "triggered" {
  lifecycle {
    replace_triggered_by = [terraform_data.requested]
  }
}

resource "terraform_data" "changed" {
  input = 1
}

moved {
  from = terraform_data.renamed
  to   = terraform_data.new_name
}

moved {
  from = terraform_data.renamed_and_changed
  to   = terraform_data.changed
}

moved {
  from = terraform_data.renamed_to_nothing
  to   = terraform_data.nothing
}

removed {
  from = terraform_data.forgotten
  lifecycle {
    destroy = false
  }
}

resource "terraform_data" "to_keys" {
  for_each = toset(["a"])
}

resource "terraform_data" "fewer" {
  count = 1
}

resource "terraform_data" "other_keys" {
  for_each = toset(["a"])
}

resource "terraform_data" "no_keys" {}

module "part" {
  source = "./part"
  count  = 1
}

resource "local_file" "watched" {
  filename = "watched.txt"
  content  = "watched"
}

resource "local_file" "unwatched" {
  filename = "unwatched.txt"
  content  = "unwatched"
}

output "watched" {
  value = local_file.watched.id
}

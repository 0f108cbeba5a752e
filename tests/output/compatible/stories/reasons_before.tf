resource "terraform_data" "tainted" {}
resource "terraform_data" "requested" {}
resource "terraform_data" "triggered" {}
resource "terraform_data" "dropped" {}
resource "terraform_data" "renamed" {}
resource "terraform_data" "renamed_and_changed" {}
resource "terraform_data" "renamed_to_nothing" {}
resource "terraform_data" "to_keys" {}

resource "terraform_data" "forgotten" {
  input = { list = ["a"] }
}

resource "terraform_data" "fewer" {
  count = 2
}

resource "terraform_data" "other_keys" {
  for_each = toset(["a", "b"])
}

resource "terraform_data" "no_keys" {
  for_each = toset(["a"])
}

module "part" {
  source = "./part"
  count  = 2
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

output "dropped" {
  value = ["x"]
}

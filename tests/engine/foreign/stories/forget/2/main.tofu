resource "terraform_data" "user" {
  input = 2
}

removed {
  from = terraform_data.kept
}

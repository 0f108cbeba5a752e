variable "text" {
  type    = string
  default = "x"
  validation {
    condition     = var.text != ""
    error_message = "It is empty."
  }
}

resource "terraform_data" "inner" {
  count = 1
  input = var.text
  lifecycle {
    postcondition {
      condition     = self.input != "bad"
      error_message = "It is bad."
    }
  }
}

output "text" {
  value = terraform_data.inner[0].output
  precondition {
    condition     = var.text != "bad"
    error_message = "It is bad."
  }
}
